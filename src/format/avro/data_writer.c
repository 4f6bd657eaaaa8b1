// Each record is assembled from its leaves. The first leaf under a field tells its shape, and the others are
// held to that, since the columns of a damaged Parquet file may disagree.
#include "format/avro/data_writer.h"

#include "format/avro/container.h"
#include "format/avro/data_schema.h"
#include "format/avro/encode.h"
#include "format/parquet/values.h"
#include "format/write_properties.h"

enum { APPEND_BYTES = 1024 * 1024, APPEND_SHARE = 64, RECORD_SHARE = 4 };

typedef struct {
    const LeafBatch *batch;
    size_t level, value;
} LeafCursor;

typedef struct {
    ForeignWriter writer;
    const Layout *layout;
    Upload *upload;
    AvroWriter avro;
    Buffer pending; // whole blocks
    int64_t appended_bytes, record_count;
    size_t append_bytes, most_block_bytes;
    LeafCursor *cursors;
    const Leaf *misfit; // the first whose levels or value cannot be written; or NULL
    const char *problem;
} AvroDataWriter;

static void note_misfit(AvroDataWriter *self, size_t leaf, const char *problem) {
    if (self->misfit)
        return;
    self->misfit = &self->layout->leaves[leaf];
    self->problem = problem;
}

static uint8_t peek_def(const AvroDataWriter *self, size_t leaf) {
    const LeafCursor *cursor = &self->cursors[leaf];
    bool is_stated = cursor->batch->def && cursor->level < cursor->batch->level_count;
    return is_stated ? cursor->batch->def[cursor->level] : self->layout->leaves[leaf].max_def;
}

static bool take_level(AvroDataWriter *self, size_t leaf, uint8_t rep, uint8_t def) {
    LeafCursor *cursor = &self->cursors[leaf];
    const LeafBatch *batch = cursor->batch;
    if (cursor->level < batch->level_count && peek_def(self, leaf) == def &&
        (!batch->rep || batch->rep[cursor->level] == rep)) {
        cursor->level++;
        return true;
    }
    note_misfit(self, leaf, "its nulls or list lengths disagree with its neighbours'");
    return false;
}

// A null or an empty list leaves one level in every leaf beneath it.
static void take_levels(AvroDataWriter *self, const LayoutNode *node, uint8_t rep, uint8_t def) {
    for (size_t i = 0; i < node->leaf_count; i++)
        take_level(self, node->first_leaf + i, rep, def);
}

static void put_decimal(AvroDataWriter *self, size_t index, Str stored) {
    const Leaf *leaf = &self->layout->leaves[index];
    __int128 unscaled = values_decode(leaf, stored).unscaled;
    int32_t width = decimal_width_bytes(leaf->field->type.precision);
    uint8_t bytes[sizeof unscaled] = {0};
    for (int32_t i = width; i-- > 0; unscaled >>= 8)
        bytes[i] = (uint8_t)unscaled;
    if (unscaled != (bytes[0] & 0x80 ? -1 : 0))
        note_misfit(self, index, "a value has more digits than its type");
    avro_put_fixed(self->avro.block, bytes, (size_t)width);
}

static void put_value(AvroDataWriter *self, size_t index, uint8_t rep) {
    const Leaf *leaf = &self->layout->leaves[index];
    LeafCursor *cursor = &self->cursors[index];
    GString *out = self->avro.block;
    if (!take_level(self, index, rep, leaf->max_def))
        return;
    Str value = batch_value(cursor->batch, cursor->value++);
    if (leaf->field->type.kind == TYPE_DECIMAL)
        put_decimal(self, index, value);
    else if (leaf->physical == PHYSICAL_INT32)
        avro_put_long(out, (int32_t)load_u32(value.data));
    else if (leaf->physical == PHYSICAL_INT64)
        avro_put_long(out, (int64_t)load_u64(value.data));
    else if (leaf->physical == PHYSICAL_BYTE_ARRAY)
        avro_put_bytes(out, value);
    else if (leaf->physical == PHYSICAL_BOOLEAN)
        avro_put_boolean(out, value.data[0]);
    else
        avro_put_fixed(out, value.data, value.size);
}

static void put_field(AvroDataWriter *self, const LayoutNode *node, uint8_t rep);

static void put_children(AvroDataWriter *self, const LayoutNode *node, uint8_t rep) {
    for (size_t i = 0; i < node->child_count; i++)
        if (node->children[i].leaf_count)
            put_field(self, &node->children[i], rep);
}

static size_t count_entries(const AvroDataWriter *self, const LayoutNode *node) {
    const LeafCursor *cursor = &self->cursors[node->first_leaf];
    const uint8_t *rep = cursor->batch->rep;
    size_t count = 1;
    for (size_t i = cursor->level + 1; i < cursor->batch->level_count && rep[i] > node->rep; i++)
        count += rep[i] == node->rep + 1;
    return count;
}

static bool is_too_large(const AvroDataWriter *self) {
    return self->avro.block->len > self->most_block_bytes;
}

static void put_entries(AvroDataWriter *self, const LayoutNode *node, uint8_t rep) {
    size_t count = peek_def(self, node->first_leaf) > node->def ? count_entries(self, node) : 0;
    if (count == 0)
        take_levels(self, node, rep, node->def);
    avro_begin_items(self->avro.block, count);
    for (size_t i = 0; i < count && !self->misfit && !is_too_large(self); i++)
        put_children(self, node, i ? (uint8_t)(node->rep + 1) : rep);
    avro_end_items(self->avro.block);
}

static void put_field(AvroDataWriter *self, const LayoutNode *node, uint8_t rep) {
    TypeKind kind = node->field->type.kind;
    bool is_null = kind == TYPE_UNKNOWN ||
                   (!node->field->required &&
                    !avro_put_presence(self->avro.block, peek_def(self, node->first_leaf) >= node->def));
    if (is_null)
        take_levels(self, node, rep, (uint8_t)(node->def - 1));
    else if (kind == TYPE_LIST || kind == TYPE_MAP)
        put_entries(self, node, rep);
    else if (node->child_count)
        put_children(self, node, rep);
    else
        put_value(self, node->first_leaf, rep);
}

static MUST_USE Status append_pending(AvroDataWriter *self, Error *err) {
    Str bytes = buffer_str(&self->pending);
    self->appended_bytes += (int64_t)bytes.size;
    self->pending.size = 0;
    return upload_append(self->upload, &bytes, 1, err);
}

static Status add_rows(ForeignWriter *writer, const LeafBatch *batches, Error *err) {
    AvroDataWriter *self = (AvroDataWriter *)writer;
    for (size_t i = 0; i < self->layout->leaf_count; i++)
        self->cursors[i] = (LeafCursor){&batches[i]};
    for (size_t row = 0; row < batches[0].row_count && !self->misfit; row++, self->record_count++) {
        put_children(self, &self->layout->root, 0);
        if (is_too_large(self))
            return FAIL(err, SINTER_NO_MEMORY, "one row takes a quarter of the memory (raise --memory)");
        TRY(avro_writer_end_record(&self->avro, err));
        if (self->pending.size >= self->append_bytes)
            TRY(append_pending(self, err));
    }
    for (size_t i = 0; i < self->layout->leaf_count; i++)
        if (self->cursors[i].level != batches[i].level_count)
            note_misfit(self, i, "it has more values than its neighbours");
    REQUIRE(!self->misfit, "column %s cannot be written as Avro: %s", self->misfit->name, self->problem);
    return SINTER_OK;
}

static int64_t size_bytes(const ForeignWriter *writer) {
    const AvroDataWriter *self = (const AvroDataWriter *)writer;
    return self->appended_bytes + (int64_t)avro_writer_size_bytes(&self->avro);
}

// It gives no split offsets: a reader can start anywhere, and finds the next block by its marker.
static Status finish(ForeignWriter *writer, G_GNUC_UNUSED Arena *arena, FileMetrics *out, Error *err) {
    AvroDataWriter *self = (AvroDataWriter *)writer;
    TRY(avro_writer_flush(&self->avro, err));
    TRY(append_pending(self, err));
    out->record_count = self->record_count;
    out->file_size_bytes = self->appended_bytes;
    return upload_finish(self->upload, err);
}

static void free_writer(ForeignWriter *writer) {
    AvroDataWriter *self = (AvroDataWriter *)writer;
    avro_writer_clear(&self->avro);
    buffer_free(&self->pending);
    g_free(self->cursors);
    g_free(self);
}

static MUST_USE Status choose_codec(Arena *arena, const json_t *properties, Codec *codec, int *level,
                                    Error *err) {
    // Iceberg's names, and then Avro's own.
    static const struct {
        const char *name;
        Codec codec;
        int least_level, most_level;
    } CODECS[] = {
        {"gzip", CODEC_DEFLATE, -1, 9},
        {"zstd", CODEC_ZSTD, -(1 << 17), 22},
        {"snappy", CODEC_SNAPPY},
        {"uncompressed", CODEC_NONE},
        {"deflate", CODEC_DEFLATE, -1, 9},
        {"zstandard", CODEC_ZSTD, -(1 << 17), 22},
        {"null", CODEC_NONE},
    };
    PropertyReader reader = {arena, properties};
    size_t i = 0;
    if (property_find(&reader, "write.avro.compression-codec", ""))
        while (!property_is(&reader, CODECS[i].name))
            if (++i == G_N_ELEMENTS(CODECS))
                return property_refuse(&reader, "gzip, zstd, snappy or uncompressed", err);
    int64_t number = CODEC_DEFAULT_LEVEL;
    if (CODECS[i].most_level)
        TRY(property_read_integer(&reader, "write.avro.compression-level", "", CODECS[i].least_level,
                                  CODECS[i].most_level, &number, err));
    *codec = CODECS[i].codec;
    *level = (int)number;
    return SINTER_OK;
}

Status avro_data_create(Context *context, const Layout *layout, const json_t *properties, Upload *upload,
                        ForeignWriter **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *schema = NULL;
    Codec codec = CODEC_NONE;
    int level = 0;
    TRY(avro_data_schema(scratch, layout, &schema, err));
    TRY(choose_codec(scratch, properties, &codec, &level, err));
    if (!upload)
        return SINTER_OK;
    size_t memory_bytes = budget_limit_bytes(context->budget);
    AvroDataWriter *self = g_new(AvroDataWriter, 1);
    *self = (AvroDataWriter){{add_rows, size_bytes, finish, free_writer},
                             layout,
                             upload,
                             .pending.budget = context->budget,
                             .append_bytes = MIN(memory_bytes / APPEND_SHARE, APPEND_BYTES),
                             .most_block_bytes = MIN(memory_bytes / RECORD_SHARE, INT32_MAX / 2),
                             .cursors = g_new(LeafCursor, layout->leaf_count)};
    Status status = avro_writer_open(&self->avro, schema, codec, NULL, 0, &self->pending, err);
    self->avro.level = level;
    if (status == SINTER_OK)
        *out = &self->writer;
    else
        free_writer(&self->writer);
    return status;
}
