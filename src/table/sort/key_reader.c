#include "table/sort/key_reader.h"

#include "table/sort/curve.h"

enum { SHORT_PART_BYTES = 16 };

KeyPart key_part_make(Budget *budget) {
    return (KeyPart){.entry_buffer = values_buffer(budget), .pick_buffer = {.budget = budget}};
}

void key_part_clear(KeyPart *part) {
    values_buffer_free(&part->entry_buffer);
    buffer_free(&part->pick_buffer);
}

static MUST_USE Status load(const KeyReader *reader, Segments rows, const KeyField *field, Error *err) {
    SegmentStream segments = segment_stream_make(reader->context, reader->leaves, rows, field->leaf_index, 0);
    return loaded_column_read(reader->column, field->leaf, &segments.stream, err);
}

Status key_reader_read_field(const KeyReader *reader, Segments rows, const KeyField *field, KeyPart *out,
                             Error *err) {
    const LoadedColumn *column = reader->column;
    TRY(load(reader, rows, field, err));
    TRY(key_field_encode(field, &column->entries, &out->entry_buffer, &out->entries, err));
    TRY(buffer_reset(&out->pick_buffer, column->row_count * sizeof(uint32_t), err));
    uint32_t *picks = (uint32_t *)out->pick_buffer.data;
    if (column->slots)
        memcpy(picks, column->slots, out->pick_buffer.size);
    for (size_t i = 0; !column->slots && i < column->row_count; i++)
        picks[i] = (uint32_t)i;
    for (size_t i = 0; column->def && i < column->row_count; i++)
        picks[i] = column->def[i] == field->leaf->max_def ? picks[i] : (uint32_t)column->entries.count;
    out->picks = picks;
    return SINTER_OK;
}

typedef struct {
    KeyPart *items;
    size_t count;
} KeyParts;

static void key_parts_clear(KeyParts *parts) {
    for (size_t i = 0; i < parts->count; i++)
        key_part_clear(&parts->items[i]);
    g_free(parts->items);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyParts, key_parts_clear)

static KeyPart *add_part(KeyParts *parts, Budget *budget) {
    parts->items[parts->count] = key_part_make(budget);
    return &parts->items[parts->count++];
}

// Each row's position on the curve, as one part.
static MUST_USE Status read_curve(const KeyReader *reader, Segments rows, KeyPart *out, Error *err) {
    const KeyFormat *format = reader->format;
    size_t dimensions = format->field_count - format->partition_field_count, count = (size_t)rows.row_count;
    g_assert(dimensions > 0);
    g_auto(Buffer) points = {.budget = reader->context->budget}, ranks = points;
    TRY(buffer_reset(&points, count * dimensions * sizeof(Rank), err));
    for (size_t d = 0; d < dimensions; d++) {
        TRY(key_reader_read_field(reader, rows, &format->fields[format->partition_field_count + d], out,
                                  err));
        TRY(buffer_reset(&ranks, out->entries.count * sizeof(Rank), err));
        ranks_look_up(&format->ranks[d], &out->entries, (Rank *)ranks.data);
        for (size_t i = 0; i < count; i++)
            ((Rank *)points.data)[i * dimensions + d] = ((const Rank *)ranks.data)[out->picks[i]];
    }
    uint32_t width = curve_position_bytes(dimensions), *picks = (uint32_t *)out->pick_buffer.data;
    TRY(values_allocate(&out->entry_buffer, width, count, count * width, &out->entries, err));
    for (size_t i = 0; i < count; i++) {
        curve_position(format->curve, (Rank *)points.data + i * dimensions, dimensions,
                       out->entry_buffer.data.data + i * width);
        picks[i] = (uint32_t)i;
    }
    return SINTER_OK;
}

static MUST_USE Status join_parts(KeyParts parts, size_t count, ValuesBuffer *buffer, Values *out,
                                  Error *err) {
    size_t size_bytes = 0;
    bool varies = parts.count == 0;
    for (size_t i = 0; i < parts.count; i++) {
        size_bytes += values_gathered_bytes(&parts.items[i].entries, parts.items[i].picks, count);
        varies |= parts.items[i].entries.width == 0;
    }
    size_bytes += varies ? count * sizeof(uint32_t) : 0;
    TRY(loaded_column_check_size(size_bytes, err));
    TRY(values_allocate(buffer, varies ? 0 : (uint32_t)(size_bytes / count), count, size_bytes, out, err));
    uint8_t *start = buffer->data.data, *to = start;
    uint32_t *offsets = (uint32_t *)buffer->offsets.data;
    for (size_t row = 0; row < count; row++) {
        if (varies) {
            offsets[row] = (uint32_t)(to - start);
            to += sizeof(uint32_t);
        }
        for (const KeyPart *part = parts.items; part < parts.items + parts.count; part++) {
            Str bytes = values_at(&part->entries, part->picks[row]);
            if (bytes.size <= SHORT_PART_BYTES)
                memcpy(to, bytes.data, SHORT_PART_BYTES);
            else
                memcpy(to, bytes.data, bytes.size);
            to += bytes.size;
        }
    }
    if (varies)
        offsets[count] = (uint32_t)(to - start);
    return SINTER_OK;
}

Status key_reader_read(const KeyReader *reader, Segments rows, ValuesBuffer *buffer, Values *out,
                       Error *err) {
    const KeyFormat *format = reader->format;
    Budget *budget = reader->context->budget;
    g_auto(KeyParts) parts = {g_new(KeyPart, format->field_count + 1)};
    for (size_t i = 0; i < (format->curve ? format->partition_field_count : format->field_count); i++)
        if (format->fields[i].leaf)
            TRY(key_reader_read_field(reader, rows, &format->fields[i], add_part(&parts, budget), err));
    if (format->curve)
        TRY(read_curve(reader, rows, add_part(&parts, budget), err));
    return join_parts(parts, (size_t)rows.row_count, buffer, out, err);
}

Status key_reader_partition(const KeyReader *reader, SegmentCursor cursor, Arena *arena, const Value **out,
                            Error *err) {
    const KeyFormat *format = reader->format;
    const LoadedColumn *column = reader->column;
    Segment first;
    Segments rows = {&first, 1, segment_cursor_take(&cursor, 1, &first)};
    Value *tuple = ARENA_NEW(arena, Value, format->partition_field_count + 1);
    for (size_t i = 0; i < format->partition_field_count; i++) {
        const KeyField *field = &format->fields[i];
        tuple[i].is_null = true;
        if (!field->leaf)
            continue;
        TRY(load(reader, rows, field, err));
        if (column->def && column->def[0] != field->leaf->max_def)
            continue;
        Value value = key_field_value(field, &column->entries, column->slots ? column->slots[0] : 0);
        tuple[i] = value_copy(arena, &field->type, &value);
    }
    *out = tuple;
    return SINTER_OK;
}

KeyCursor key_cursor_make(Budget *budget, Source *source, int64_t block_rows) {
    return (KeyCursor){{source}, block_rows, values_buffer(budget)};
}

void key_cursor_clear(KeyCursor *cursor) {
    values_buffer_free(&cursor->buffer);
}

Status key_cursor_fill(KeyCursor *cursor, const KeyReader *reader, Error *err) {
    Segment segment;
    int64_t rows = segment_cursor_take(&cursor->unread, cursor->block_rows, &segment);
    cursor->next = cursor->block.count = 0;
    if (rows == 0)
        return SINTER_OK;
    return key_reader_read(reader, (Segments){&segment, 1, rows}, &cursor->buffer, &cursor->block, err);
}
