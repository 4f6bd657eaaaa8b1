// Whatever parses as a condition can test a row, and pruning keeps a file with a row that matches.
#include "format/prune.h"
#include "support/formats.h"

static const char COLUMNS[] = "i int; l long; d double; p decimal(9, 2); day date; t time; at timestamptz; s "
                              "string; u uuid; x binary; b boolean";
static const char *const ROW[] = {"-1",
                                  "34",
                                  "0.0",
                                  "14.20",
                                  "2024-01-31",
                                  NULL,
                                  "2024-01-31T09:30:00",
                                  "abc",
                                  "f79c3e09677c4bbda4793f349cb785e7",
                                  "00ff",
                                  "true"};

static DataFile file_of_row(Arena *arena, const PartitionSpec *spec, const Value *row) {
    Value *tuple = ARENA_NEW(arena, Value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        tuple[i] = transform_apply(&field->transform, &field->source_type, &row[field->source_id - 1]);
    }
    DataFile file = {.partition = tuple};
    for (size_t i = 0; i < G_N_ELEMENTS(ROW); i++) {
        Str bound = bytes_of(arena, &spec->schema->root.fields[i].type, row[i]);
        VEC_PUSH(arena, &file.metrics.columns,
                 (ColumnMetrics){(int32_t)i + 1, 1, 1, row[i].is_null, 0, bound, bound});
    }
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    const Schema *schema = schema_of(arena, COLUMNS);
    const Filter *filter = NULL;
    Error err;
    if (filter_parse(arena, schema, arena_text(arena, (Str){data, size}), &filter, &err) != SINTER_OK)
        return 0;
    Value row[G_N_ELEMENTS(ROW)], values[G_N_ELEMENTS(ROW)];
    for (size_t i = 0; i < G_N_ELEMENTS(ROW); i++)
        row[i] = value_of(arena, &schema->root.fields[i].type, ROW[i]);
    for (size_t i = 0; i < filter->column_count; i++)
        values[i] = row[filter->field_ids[i] - 1];
    const PartitionSpec *spec = spec_of(arena, schema,
                                        "truncate[10] i; bucket[4] l; identity d; bucket[4] p; month day; "
                                        "hour at; truncate[2] s; bucket[4] u");
    DataFile file = file_of_row(arena, spec, row);
    bool is_kept = pruner_keeps_file(pruner_new(arena, filter, spec), &file);
    g_assert_true(is_kept || !filter_matches(filter, values));
    return 0;
}
