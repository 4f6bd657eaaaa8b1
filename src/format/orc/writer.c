// Writes an ORC file: stripes as they fill, and then the footer and postscript.
#include "format/orc/column_writer.h"
#include "format/orc/orc.h"
#include "format/orc/protobuf.h"
#include "format/parquet/slice.h"
#include "format/write_properties.h"

enum { KB = 1024, MB = 1024 * KB };
enum { DEFAULT_STRIPE_BYTES = 64 * MB, MOST_STRIPE_BYTES = 1024 * MB, LEAST_ROOM_BYTES = 256 * KB };
enum { STRIPE_SHARE = 8 }; // of the budget, for the stripes of all threads' writers
enum { MOST_BLOCK_BYTES = 256 * KB, LEAST_BLOCK_BYTES = 4 * KB, BLOCKS_PER_COLUMN = 8 };
enum { STEP_ROWS = 2048, MOST_STRIPE_ROWS = 100 * 1000 * 1000 };
// ORC's Java reader has this number for a writer that it does not know, and wants at least this version.
enum { UNREGISTERED_WRITER = INT32_MAX, WRITER_VERSION = 6 };

typedef struct {
    ForeignWriter base;
    Context *context;
    Arena *arena;
    Upload *upload;
    OrcTypes types;
    size_t compression; // among ORC_CODECS
    OrcCompressor compressor;
    size_t stripe_bytes; // the most that a stripe may take in memory
    OrcColumnWriter *columns;
    uint64_t *column_bytes; // in the file so far
    LeafBatch *rest, *step; // for each leaf
    GString *stripes;       // as the footer lists them
    VEC(int64_t) stripe_offsets;
    uint64_t size_bytes, row_count, stripe_rows;
} Writer;

static MUST_USE Status choose_compression(Writer *self, const json_t *properties, Error *err) {
    PropertyReader reader = {self->arena, properties};
    const char *name = !property_find(&reader, "write.orc.compression-codec", "") ? "zlib"
                       : property_is(&reader, "uncompressed")                     ? "none"
                                                                                  : reader.text;
    size_t i = 0;
    while (g_ascii_strcasecmp(name, ORC_CODECS[i].name) != 0 || ORC_CODECS[i].codec == CODEC_LZO)
        if (++i == G_N_ELEMENTS(ORC_CODECS))
            return property_refuse(&reader, "zlib, zstd, snappy, lz4, brotli or none", err);
    bool is_thorough =
        property_find(&reader, "write.orc.compression-strategy", "") && !property_is(&reader, "speed");
    if (is_thorough && !property_is(&reader, "compression"))
        return property_refuse(&reader, "speed or compression", err);
    self->compression = i;
    self->compressor.codec = ORC_CODECS[i].codec;
    self->compressor.level = is_thorough ? 6 : 3; // which suit zlib, Zstandard and Brotli alike
    return SINTER_OK;
}

static MUST_USE Status choose_sizes(Writer *self, const json_t *properties, Error *err) {
    int64_t stated_bytes = DEFAULT_STRIPE_BYTES;
    TRY(property_read_integer(&(PropertyReader){self->arena, properties}, "write.orc.stripe-size-bytes", "",
                              1, INT64_MAX, &stated_bytes, err));
    size_t room_bytes =
        budget_limit_bytes(self->context->budget) / STRIPE_SHARE / (size_t)self->context->threads;
    room_bytes = CLAMP(room_bytes, LEAST_ROOM_BYTES, MOST_STRIPE_BYTES);
    self->stripe_bytes = MIN((size_t)stated_bytes, room_bytes);
    // Every stream holds a block, here and in each reader.
    size_t block_bytes = MOST_BLOCK_BYTES;
    while (block_bytes > LEAST_BLOCK_BYTES &&
           block_bytes * BLOCKS_PER_COLUMN * self->types.columns.count > self->stripe_bytes)
        block_bytes /= 2;
    self->compressor.block_bytes = block_bytes;
    return SINTER_OK;
}

static MUST_USE Status append(Writer *self, Str bytes, Error *err) {
    self->size_bytes += bytes.size;
    return bytes.size ? upload_append(self->upload, &bytes, 1, err) : SINTER_OK;
}

static MUST_USE Status append_message(Writer *self, const GString *message, Error *err) {
    g_auto(OrcOutput) output = orc_output_make(self->context->budget, &self->compressor);
    TRY(orc_output_bytes(&output, (Str){(const uint8_t *)message->str, message->len}, err));
    TRY(orc_output_finish(&output, err));
    return append(self, buffer_str(&output.stored), err);
}

static MUST_USE Status write_column(Writer *self, size_t number, GString *footer, Error *err) {
    OrcColumnWriter *column = &self->columns[number];
    TRY(orc_column_writer_finish_stripe(column, footer, err));
    g_autoptr(GString) stream = g_string_new(NULL);
    for (OrcStreamKind kind = 0; kind < ORC_STREAM_KINDS; kind++) {
        if (!orc_column_writer_has_stream(column, kind))
            continue;
        Str bytes = buffer_str(&column->streams[kind].stored);
        TRY(append(self, bytes, err));
        self->column_bytes[number] += bytes.size;
        protobuf_put_integer(stream, STREAM_KIND, kind);
        protobuf_put_integer(stream, STREAM_COLUMN, number);
        protobuf_put_integer(stream, STREAM_LENGTH, bytes.size);
        protobuf_move_message(footer, STRIPE_FOOTER_STREAM, stream);
    }
    orc_column_writer_clear(column);
    return SINTER_OK;
}

static MUST_USE Status write_stripe(Writer *self, Error *err) {
    g_autoptr(GString) message = g_string_new(NULL);
    uint64_t offset = self->size_bytes;
    for (size_t i = 0; i < self->types.columns.count; i++)
        TRY(write_column(self, i, message, err));
    uint64_t footer_offset = self->size_bytes;
    protobuf_put_text(message, STRIPE_FOOTER_ZONE, "UTC");
    TRY(append_message(self, message, err));

    g_string_truncate(message, 0);
    protobuf_put_integer(message, STRIPE_OFFSET, offset);
    protobuf_put_integer(message, STRIPE_INDEX_LENGTH, 0);
    protobuf_put_integer(message, STRIPE_DATA_LENGTH, footer_offset - offset);
    protobuf_put_integer(message, STRIPE_FOOTER_LENGTH, self->size_bytes - footer_offset);
    protobuf_put_integer(message, STRIPE_ROWS, self->stripe_rows);
    protobuf_move_message(self->stripes, FOOTER_STRIPE, message);
    VEC_PUSH(self->arena, &self->stripe_offsets, (int64_t)offset);
    self->stripe_rows = 0;
    return SINTER_OK;
}

static MUST_USE Status add_step(Writer *self, Error *err) {
    size_t memory_bytes = 0;
    for (size_t i = 0; i < self->types.columns.count; i++) {
        OrcColumnWriter *column = &self->columns[i];
        if (self->stripe_rows == 0)
            TRY(orc_column_writer_begin_stripe(column, MAX(self->stripe_bytes, LEAST_ROOM_BYTES), err));
        TRY(orc_column_writer_add(column, &self->step[column->column->node->first_leaf], err));
        memory_bytes += orc_column_writer_memory_bytes(column);
    }
    self->stripe_rows += self->step[0].row_count;
    self->row_count += self->step[0].row_count;
    bool is_full = memory_bytes >= self->stripe_bytes || self->stripe_rows >= MOST_STRIPE_ROWS;
    return is_full ? write_stripe(self, err) : SINTER_OK;
}

// Returns what the strings of these rows take without their dictionaries.
static size_t cut_step(Writer *self, size_t row_count) {
    const Layout *layout = self->types.layout;
    size_t size_bytes = 0;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        LeafBatch *step = &self->step[i];
        *step = slice_front(kernels_best(), &self->rest[i], layout->leaves[i].max_def, row_count);
        if (step->value_count && layout->leaves[i].width == 0)
            size_bytes += step->indices
                              ? values_gathered_bytes(&step->values, step->indices, step->value_count)
                              : values_bytes(&step->values).size;
    }
    return size_bytes;
}

static Status add(ForeignWriter *base, const LeafBatch *batches, Error *err) {
    Writer *self = (Writer *)base;
    size_t leaf_count = self->types.layout->leaf_count, row_count = STEP_ROWS;
    memcpy(self->rest, batches, leaf_count * sizeof *batches);
    while (self->rest[0].row_count) {
        TRY(context_check(self->context, err));
        while (cut_step(self, row_count) > MAX(self->stripe_bytes, LEAST_ROOM_BYTES) && row_count > 1)
            row_count /= 2;
        TRY(add_step(self, err));
        for (size_t i = 0; i < leaf_count; i++)
            slice_drop(&self->rest[i], &self->step[i]);
    }
    return SINTER_OK;
}

static int64_t expected_bytes(const ForeignWriter *base) {
    const Writer *self = (const Writer *)base;
    uint64_t size_bytes = self->size_bytes;
    for (size_t i = 0; i < self->types.columns.count; i++)
        size_bytes += orc_column_writer_expected_bytes(&self->columns[i]);
    return (int64_t)size_bytes;
}

// Bounds are left to the manifests, and there are no row indexes: readers then read every row of the file.
// No calendar is named, since Java would shift the dates before 1582 of a file that calls itself proleptic.
static MUST_USE Status write_footer(Writer *self, Error *err) {
    g_autoptr(GString) footer = g_string_new(NULL), statistics = g_string_new(NULL);
    protobuf_put_integer(footer, FOOTER_HEADER_LENGTH, ORC_MAGIC_BYTES);
    protobuf_put_integer(footer, FOOTER_CONTENT_LENGTH, self->size_bytes);
    g_string_append_len(footer, self->stripes->str, (gssize)self->stripes->len);
    orc_types_write(&self->types, footer);
    protobuf_put_integer(footer, FOOTER_ROWS, self->row_count);
    for (size_t i = 0; i < self->types.columns.count; i++) {
        protobuf_put_integer(statistics, STATISTICS_VALUES, self->columns[i].value_count);
        protobuf_put_integer(statistics, STATISTICS_HAS_NULL, self->columns[i].has_null);
        protobuf_put_integer(statistics, STATISTICS_SIZE, self->column_bytes[i]);
        protobuf_move_message(footer, FOOTER_STATISTICS, statistics);
    }
    protobuf_put_integer(footer, FOOTER_INDEX_STRIDE, 0);
    protobuf_put_integer(footer, FOOTER_WRITER, UNREGISTERED_WRITER);
    protobuf_put_text(footer, FOOTER_SOFTWARE, "Sinter " SINTER_VERSION);
    return append_message(self, footer, err);
}

static MUST_USE Status write_postscript(Writer *self, uint64_t footer_bytes, Error *err) {
    g_autoptr(GString) postscript = g_string_new(NULL), version = g_string_new(NULL);
    protobuf_put_integer(postscript, POSTSCRIPT_FOOTER_LENGTH, footer_bytes);
    protobuf_put_integer(postscript, POSTSCRIPT_COMPRESSION, self->compression);
    protobuf_put_integer(postscript, POSTSCRIPT_BLOCK_SIZE, self->compressor.block_bytes);
    protobuf_put_varint(version, 0);
    protobuf_put_varint(version, 12);
    protobuf_move_message(postscript, POSTSCRIPT_VERSION, version);
    protobuf_put_integer(postscript, POSTSCRIPT_METADATA_LENGTH, 0);
    protobuf_put_integer(postscript, POSTSCRIPT_WRITER_VERSION, WRITER_VERSION);
    protobuf_put_text(postscript, POSTSCRIPT_MAGIC, ORC_MAGIC);
    g_string_append_c(postscript, (char)postscript->len);
    return append(self, (Str){(const uint8_t *)postscript->str, postscript->len}, err);
}

static Status finish(ForeignWriter *base, Arena *arena, FileMetrics *out, Error *err) {
    Writer *self = (Writer *)base;
    if (self->stripe_rows)
        TRY(write_stripe(self, err));
    uint64_t footer_offset = self->size_bytes;
    TRY(write_footer(self, err));
    TRY(write_postscript(self, self->size_bytes - footer_offset, err));
    TRY(upload_finish(self->upload, err));
    out->record_count = (int64_t)self->row_count;
    out->file_size_bytes = (int64_t)self->size_bytes;
    out->split_offsets = (__typeof__(out->split_offsets)){0};
    for (size_t i = 0; i < self->stripe_offsets.count; i++)
        VEC_PUSH(arena, &out->split_offsets, self->stripe_offsets.items[i]);
    return SINTER_OK;
}

static void free_writer(ForeignWriter *base) {
    Writer *self = (Writer *)base;
    for (size_t i = 0; self->columns && i < self->types.columns.count; i++)
        orc_column_writer_clear(&self->columns[i]);
    buffer_free(&self->compressor.chunk);
    codecs_free(self->compressor.codecs);
    g_string_free(self->stripes, true);
    arena_free(self->arena);
}

static MUST_USE Status start(Writer *self, const Layout *layout, const json_t *properties, Error *err) {
    TRY(orc_types_choose(self->arena, layout, &self->types, err));
    TRY(choose_compression(self, properties, err));
    TRY(choose_sizes(self, properties, err));
    if (!self->upload)
        return SINTER_OK;
    size_t count = self->types.columns.count;
    self->columns = ARENA_NEW(self->arena, OrcColumnWriter, count);
    for (size_t i = 0; i < count; i++)
        self->columns[i] =
            orc_column_writer_make(self->context->budget, &self->compressor, &self->types.columns.items[i]);
    self->column_bytes = ARENA_NEW(self->arena, uint64_t, count);
    self->rest = ARENA_NEW(self->arena, LeafBatch, layout->leaf_count);
    self->step = ARENA_NEW(self->arena, LeafBatch, layout->leaf_count);
    return append(self, str_of(ORC_MAGIC), err);
}

Status orc_create(Context *context, const Layout *layout, const json_t *properties, Upload *upload,
                  ForeignWriter **out, Error *err) {
    Arena *arena = arena_new();
    Writer *self = ARENA_NEW(arena, Writer, 1);
    *self = (Writer){{.add = add, .size_bytes = expected_bytes, .finish = finish, .free = free_writer},
                     context,
                     arena,
                     upload,
                     .compressor = {codecs_new(), .chunk = {context->budget}},
                     .stripes = g_string_new(NULL)};
    Status status = start(self, layout, properties, err);
    if (status == SINTER_OK && upload)
        *out = &self->base;
    else
        free_writer(&self->base);
    return status;
}
