// A key of one column is that column's batch as it comes, dictionary and all. Otherwise each row's values are
// joined into one: for each a byte for its Kind, and then its PLAIN form. If every column has a fixed width,
// so has the key, and zeros stand for a null or a NaN.
#include "table/equality_reader.h"

#include "format/parquet/values.h"

enum { JOINED_ROWS = 4096, JOINED_BYTES = 64 * 1024 };

typedef enum { IS_NULL, IS_NAN, IS_OTHER } Kind;

typedef struct {
    LeafReader *reader;
    LeafBatch batch;
    size_t level, value;
} Cursor;

struct EqualityReader {
    Budget *budget;
    Codecs *codecs;
    const Layout *layout;
    GArray *cursors; // at least one for each leaf
    ValuesBuffer joined;
    uint32_t width;
};

static const SchemaColumn *latest_column(const Metadata *metadata, int32_t id) {
    const SchemaColumn *found = schema_find_id(metadata->schema, id);
    if (found)
        return found;
    int32_t latest_id = INT32_MIN;
    for (size_t i = 0; i < metadata->schemas.count; i++) {
        const Schema *schema = &metadata->schemas.items[i];
        const SchemaColumn *column = schema->id >= latest_id ? schema_find_id(schema, id) : NULL;
        if (column) {
            found = column;
            latest_id = schema->id;
        }
    }
    return found;
}

// Finds or adds the column under `root`, with only those of its fields that have been grafted. `root` and
// every struct under it have room for `most` fields.
static Field *graft(Arena *arena, Type *root, const SchemaColumn *column, size_t most) {
    Type *parent = column->parent ? &graft(arena, root, column->parent, most)->type : root;
    Field *fields = (Field *)parent->fields;
    for (size_t i = 0; i < parent->field_count; i++)
        if (fields[i].id == column->field->id)
            return &fields[i];
    Field *field = &fields[parent->field_count++];
    *field = *column->field;
    field->required = false;
    if (field->type.kind == TYPE_STRUCT) {
        field->type.fields = ARENA_NEW(arena, Field, most);
        field->type.field_count = 0;
    }
    return field;
}

Status key_layout_build(Arena *arena, const Metadata *metadata, const int32_t *field_ids, size_t count,
                        const Layout **out, Error *err) {
    REQUIRE(count, "its manifest entry names no key columns");
    Type root = {.fields = ARENA_NEW(arena, Field, count)};
    for (size_t i = 0; i < count; i++) {
        const SchemaColumn *column = latest_column(metadata, field_ids[i]);
        if (!column)
            return FAIL(err, SINTER_UNSUPPORTED,
                        "its key has the field id %d, which no schema of the table has", field_ids[i]);
        const Type *type = &column->field->type;
        if (column->repeated)
            return FAIL(err, SINTER_UNSUPPORTED, "its key column %s is inside a list or map", column->path);
        if (type_is_nested(type) || type->kind == TYPE_VARIANT || type->kind == TYPE_UNKNOWN)
            return FAIL(err, SINTER_UNSUPPORTED,
                        "its key column %s has the type %s, which cannot be compared", column->path,
                        type->name);
        graft(arena, &root, column, count);
    }
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    TRY(schema_from_fields(arena, 0, root.fields, root.field_count, schema, err));
    return layout_build(arena, schema, out, err);
}

static bool is_real(const Leaf *leaf) {
    return leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE;
}

// A float is joined even alone, since its NaNs must be made one.
static bool is_joined(const Layout *layout) {
    return layout->leaf_count > 1 || is_real(&layout->leaves[0]);
}

uint32_t key_layout_width(const Layout *layout) {
    if (!is_joined(layout))
        return layout->leaves[0].width;
    size_t width = 0;
    for (size_t i = 0; i < layout->leaf_count; i++)
        width += layout->leaves[i].width ? 1 + (size_t)layout->leaves[i].width : JOINED_BYTES;
    return width < JOINED_BYTES ? (uint32_t)width : 0;
}

EqualityReader *equality_reader_new(Budget *budget, Codecs *codecs) {
    EqualityReader *reader = g_new(EqualityReader, 1);
    *reader = (EqualityReader){budget, codecs, NULL, g_array_new(FALSE, FALSE, sizeof(Cursor)),
                               values_buffer(budget)};
    return reader;
}

static Cursor *cursor_at(const EqualityReader *reader, size_t leaf) {
    return &g_array_index(reader->cursors, Cursor, leaf);
}

void equality_reader_free(EqualityReader *reader) {
    for (size_t i = 0; i < reader->cursors->len; i++)
        leaf_reader_free(cursor_at(reader, i)->reader);
    g_array_unref(reader->cursors);
    values_buffer_free(&reader->joined);
    g_free(reader);
}

void equality_reader_start(EqualityReader *reader, const Layout *layout, Source *source, RowRange rows) {
    reader->layout = layout;
    reader->width = key_layout_width(layout);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        if (i == reader->cursors->len)
            g_array_append_vals(reader->cursors, &(Cursor){leaf_reader_new(reader->budget, reader->codecs)},
                                1);
        Cursor *cursor = cursor_at(reader, i);
        *cursor = (Cursor){cursor->reader};
        leaf_reader_start(cursor->reader, source, i, rows);
    }
}

// How many rows every cursor can give without another batch.
static MUST_USE Status fill_cursors(EqualityReader *reader, size_t *rows, Error *err) {
    *rows = JOINED_ROWS;
    for (size_t i = 0; i < reader->layout->leaf_count; i++) {
        Cursor *cursor = cursor_at(reader, i);
        if (cursor->level == cursor->batch.level_count) {
            TRY(leaf_reader_next(cursor->reader, &cursor->batch, err));
            cursor->level = cursor->value = 0;
        }
        *rows = MIN(*rows, cursor->batch.level_count - cursor->level);
    }
    return SINTER_OK;
}

static bool is_nan(const Leaf *leaf, const uint8_t *value) {
    if (leaf->physical == PHYSICAL_FLOAT)
        return load_u32(value) << 1 > 0xffU << 24;
    return leaf->physical == PHYSICAL_DOUBLE && load_u64(value) << 1 > 0x7ffULL << 53;
}

// Moves past a row. `*plain` is set only for IS_OTHER.
static ALWAYS_INLINE Kind take_value(Cursor *cursor, const Leaf *leaf, Str *plain) {
    size_t level = cursor->level++;
    if (cursor->batch.def && cursor->batch.def[level] != leaf->max_def)
        return IS_NULL;
    Str value = batch_value(&cursor->batch, cursor->value++);
    if (is_nan(leaf, value.data))
        return IS_NAN;
    *plain = leaf->width ? value : (Str){value.data - 4, value.size + 4};
    return IS_OTHER;
}

static MUST_USE Status join_by_row(EqualityReader *reader, size_t rows, Values *out, Error *err) {
    Buffer *data = &reader->joined.data;
    TRY(buffer_reset(data, 0, err));
    TRY(buffer_reset(&reader->joined.offsets, (rows + 1) * sizeof(uint32_t), err));
    uint32_t *offsets = (uint32_t *)reader->joined.offsets.data;
    size_t count = 0;
    for (offsets[0] = 0; count < rows && data->size < JOINED_BYTES; count++) {
        TRY(buffer_append(data, &(uint32_t){0}, 4, err));
        for (size_t i = 0; i < reader->layout->leaf_count; i++) {
            Str plain = {0};
            Kind kind = take_value(cursor_at(reader, i), &reader->layout->leaves[i], &plain);
            TRY(buffer_reserve(data, 1 + plain.size, err));
            data->data[data->size++] = kind;
            if (plain.size > 32)
                memcpy(buffer_end(data), plain.data, plain.size);
            else if (plain.size) // both sides have slack, and a constant size needs no call
                memcpy(buffer_end(data), plain.data, 32);
            data->size += plain.size;
        }
        if (data->size > INT32_MAX)
            return FAIL(err, SINTER_UNSUPPORTED, "a row's key is longer than the limit of 2 GB");
        offsets[count + 1] = (uint32_t)data->size;
        store_u32(data->data + offsets[count], offsets[count + 1] - offsets[count] - 4);
    }
    *out = (Values){count, 0, data->data, offsets};
    return SINTER_OK;
}

// `width` is a constant where that is possible.
static ALWAYS_INLINE void place_numbers(Cursor *cursor, size_t width, Values keys, uint8_t *to) {
    const uint8_t *from = cursor->batch.values.data;
    const uint32_t *indices = cursor->batch.indices;
    for (size_t i = cursor->value, end = i + keys.count; i < end; i++, to += keys.width) {
        *to = IS_OTHER;
        memcpy(to + 1, from + (indices ? indices[i] : i) * width, width);
    }
    cursor->level = cursor->value += keys.count;
}

// Writes one column of `keys`, starting at `to`.
static void place_column(Cursor *cursor, const Leaf *leaf, Values keys, uint8_t *to) {
    bool is_simple = !cursor->batch.def && !is_real(leaf);
    switch (is_simple ? leaf->width : 0) {
    case 4: place_numbers(cursor, 4, keys, to); break;
    case 8: place_numbers(cursor, 8, keys, to); break;
    default:
        for (size_t i = 0; i < keys.count; i++, to += keys.width) {
            Str plain;
            *to = take_value(cursor, leaf, &plain);
            if (*to == IS_OTHER)
                memcpy(to + 1, plain.data, leaf->width);
            else
                memset(to + 1, 0, leaf->width);
        }
    }
}

static MUST_USE Status join_by_column(EqualityReader *reader, size_t rows, Values *out, Error *err) {
    rows = MIN(rows, JOINED_BYTES / reader->width);
    TRY(values_allocate(&reader->joined, reader->width, rows, rows * reader->width, out, err));
    uint8_t *to = reader->joined.data.data;
    for (size_t i = 0; i < reader->layout->leaf_count; to += 1 + reader->layout->leaves[i++].width)
        place_column(cursor_at(reader, i), &reader->layout->leaves[i], *out, to);
    return SINTER_OK;
}

Status equality_reader_next(EqualityReader *reader, Keys *out, Error *err) {
    out->max_def = reader->layout->leaves[0].max_def;
    if (!is_joined(reader->layout))
        return leaf_reader_next(cursor_at(reader, 0)->reader, &out->batch, err);
    size_t rows = 0;
    Values keys;
    TRY(fill_cursors(reader, &rows, err));
    TRY(reader->width ? join_by_column(reader, rows, &keys, err) : join_by_row(reader, rows, &keys, err));
    out->batch = (LeafBatch){keys.count, keys.count, keys.count, .values = keys};
    return SINTER_OK;
}
