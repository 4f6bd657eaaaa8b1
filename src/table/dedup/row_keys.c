#include "table/dedup/row_keys.h"

#include "table/sort/key_reader.h"

// Each block reads its row group's columns from their start, so blocks are as large as memory allows.
enum { BYTES_PER_ROW = 256, SHARE_OF_MEMORY = 4, LEAST_BLOCK_ROWS = 256, MOST_BLOCK_ROWS = 1 << 20 };

Status row_keys_build(Context *context, Store *store, Arena *arena, const Schema *schema,
                      const NameMapping *mapping, const Contract *contract, RowKeys *out, Error *err) {
    SortOrder order = contract_sort_order(contract, arena);
    size_t count = order.field_count;
    SortField *fields = ARENA_NEW(arena, SortField, count + 1);
    memcpy(fields, order.fields, count * sizeof *fields);
    const Field *ingest = contract->ingest_time;
    if (ingest && (type_is_nested(&ingest->type) || value_member(&ingest->type) != VALUE_INTEGER))
        return FAIL(err, SINTER_UNSUPPORTED, "the column of ingest times, %s, is of type %s", ingest->name,
                    ingest->type.name);
    if (ingest)
        fields[count++] = (SortField){ingest->id, transform_parse("identity"), .nulls_first = true};
    int32_t *ids = ARENA_NEW(arena, int32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = fields[i].source_id;
    Schema *columns = ARENA_NEW(arena, Schema, 1);
    const Layout *layout;
    *out = (RowKeys){context, contract};
    TRY(schema_project(arena, schema, ids, count, columns, err));
    TRY(layout_build(arena, columns, &layout, err));
    TRY(key_format_build(arena, layout, NULL, &(SortOrder){.fields = fields, .field_count = count},
                         &out->format, err));
    // As Timelake does, whose tables alone may have a floating-point key.
    for (size_t i = 0; i < count; i++)
        ((KeyField *)out->format.fields)[i].tells_nans_apart = true;
    out->time_width = out->format.fields[order.field_count - 1].width;
    out->ingest_width = ingest ? out->format.fields[count - 1].width : 0;
    out->binder = binder_in_arena(arena, binder_new(context, store, layout, schema, mapping));
    return SINTER_OK;
}

// The number in a key's field of `width` bytes, the first of which is 0 for a null.
static int64_t number_at(const uint8_t *field, uint32_t width) {
    uint64_t word = __builtin_bswap64(load_u64(field + 1)) ^ (uint64_t)1 << 63;
    return field[0] ? (int64_t)word >> (72 - 8 * width) : INT64_MIN;
}

static MUST_USE Status visit_block(const RowKeys *keys, const Values *block, int64_t first_position,
                                   const PositionSet *deleted, KeyVisitor visit, void *user, Error *err) {
    for (size_t i = 0; i < block->count; i++) {
        KeyedRow row = {values_at(block, i), first_position + (int64_t)i, .ingest_time = INT64_MIN};
        row.key.size -= keys->ingest_width;
        const uint8_t *time = row.key.data + row.key.size - keys->time_width;
        if (!time[0] || position_set_has(deleted, row.position))
            continue;
        row.time = number_at(time, keys->time_width);
        if (keys->ingest_width)
            row.ingest_time = number_at(row.key.data + row.key.size, keys->ingest_width);
        TRY(visit(user, &row, err));
    }
    return SINTER_OK;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoadedColumn, loaded_column_clear)

Status row_keys_visit(const RowKeys *keys, Source *source, const PositionSet *deleted, KeyVisitor visit,
                      void *user, Error *err) {
    Context *context = keys->context;
    size_t share_bytes = budget_limit_bytes(context->budget) / SHARE_OF_MEMORY / (size_t)context->threads;
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(LeafReader) leaves = leaf_reader_new(context->budget, codecs);
    g_auto(LoadedColumn) column = loaded_column_make(context->budget);
    g_auto(KeyCursor) cursor =
        key_cursor_make(context->budget, source,
                        CLAMP((int64_t)share_bytes / BYTES_PER_ROW, LEAST_BLOCK_ROWS, MOST_BLOCK_ROWS));
    KeyReader reader = {context, &keys->format, leaves, &column};
    for (int64_t position = 0;;) {
        SegmentCursor start = cursor.unread;
        Status status = key_cursor_fill(&cursor, &reader, err);
        if (status == SINTER_NO_MEMORY && cursor.block_rows > 1) { // the keys are long
            key_cursor_clear(&cursor);
            loaded_column_clear(&column);
            column = loaded_column_make(context->budget);
            cursor = key_cursor_make(context->budget, source, MAX(cursor.block_rows / 8, 1));
            cursor.unread = start;
            continue;
        }
        if (status != SINTER_OK || cursor.block.count == 0)
            return status;
        TRY(visit_block(keys, &cursor.block, position, deleted, visit, user, err));
        position += (int64_t)cursor.block.count;
    }
}
