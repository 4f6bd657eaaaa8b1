// A row is a small number, or NOTHING, for each column. Different numbers become different values.
#include "support/delete_model.h"

#include "format/position_deletes.h"
#include "format/puffin.h"
#include "support/check.h"
#include "support/formats.h"

#include <math.h>

static Error error, *const err = &error;

enum { ID = 1, NAME, REAL, PRICE, INNER, CODE, DROPPED, ADDED, PART, COLUMNS, NOTHING = -1, DEFAULT = 1 };

#define FIELD(id, name, type) "{'id':" #id ",'name':'" name "','required':false,'type':" type "}"
#define NESTED                                                                                               \
    FIELD(20, "s",                                                                                           \
          "{'type':'struct','fields':[" FIELD(5, "inner", "'long'") "," FIELD(6, "code", "'uuid'") "]}")

// The dropped column's name is used again, and old files leave the partition's value to the manifest.
static const char *const SCHEMAS[] = {
    FIELD(1, "id", "'int'") "," FIELD(2, "name", "'string'") "," FIELD(3, "real", "'float'") "," FIELD(
        4, "price", "'decimal(9,2)'") "," NESTED "," FIELD(7, "x", "'int'"),
    "{'id':8,'name':'x','required':false,'type':'int','initial-default':1}," FIELD(
        9, "part", "'int'") "," NESTED
                            "," FIELD(4, "price", "'decimal(30,2)'") "," FIELD(
                                3, "real", "'double'") "," FIELD(2, "name", "'string'") "," FIELD(1, "id",
                                                                                                  "'long'")};

static const PartitionField BY_PART = {PART, 1000, "part", {TRANSFORM_IDENTITY}, {TYPE_INT}, {TYPE_INT}};
static const PartitionSpec SPECS[] = {{0, &BY_PART, 1}, {1}};
static const Value PARTS[] = {{.integer = 0}, {.integer = 1}};
static const Partition PARTITIONS[] = {{&SPECS[0], &PARTS[0]}, {&SPECS[0], &PARTS[1]}, {&SPECS[1]}};

typedef struct {
    int of[COLUMNS];
} Row;

typedef struct {
    DeleteModel *model;
    DeleteModelSize size;
    GRand *random;
    Context *context;
    Store *store;
    const char *folder;
    size_t file_count;
    VEC(Row *) rows;         // of each data file
    VEC(bool *) by_position; // the same
    VEC(LiveFile *) vectors; // the same; NULL for a file that has none
} Maker;

static int below(Maker *maker, int end) {
    return g_rand_int_range(maker->random, 0, end);
}

static Value value_for(Maker *maker, Arena *arena, const Type *type, int number) {
    const double odd[] = {below(maker, 2) ? NAN : -NAN, 0.0, -0.0};
    switch (type->kind) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return (Value){.real = number < 3 ? odd[number] : number / 4.0};
    case TYPE_DECIMAL: return (Value){.unscaled = 1 - number};
    case TYPE_UUID: return (Value){.bytes = str_of(arena_printf(arena, "%016d", number))};
    case TYPE_STRING:
        return (Value){.bytes = str_of(number ? arena_printf(arena, "%*d", number % 70, number) : "")};
    default: return (Value){.integer = number == 2 ? -2 : number};
    }
}

// A struct of nulls is sometimes null itself.
static Cell cell_for(Maker *maker, Arena *arena, const Type *type, int32_t id, const Row *row) {
    if (type->kind != TYPE_STRUCT)
        return (Cell){row->of[id] == NOTHING ? (Value){.is_null = true}
                                             : value_for(maker, arena, type, row->of[id])};
    Cell *fields = ARENA_NEW(arena, Cell, type->field_count);
    bool is_null = below(maker, 2);
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = cell_for(maker, arena, &type->fields[i].type, type->fields[i].id, row);
        is_null &= fields[i].value.is_null;
    }
    return (Cell){{is_null}, fields, type->field_count};
}

// Manifests sometimes miscount.
static LiveFile *new_file(Maker *maker, FileContent content, const Partition *partition, int commit,
                          size_t rows) {
    DeleteModel *model = maker->model;
    LiveFile *file = ARENA_NEW(model->arena, LiveFile, 1);
    *file = (LiveFile){arena_printf(model->arena, "%s/%zu", maker->folder, maker->file_count++), partition,
                       .record_count = (int64_t)(below(maker, 4) ? rows : rows / 2),
                       .sequence_number = commit, .content = content};
    if (content == CONTENT_DATA)
        VEC_PUSH(model->arena, &model->data, file);
    else
        VEC_PUSH(model->arena, &model->deletes, file);
    return file;
}

static void write_file(Maker *maker, LiveFile *file, const Schema *schema, const Cell *rows, size_t count) {
    g_autoptr(Arena) arena = arena_new();
    const Layout *layout;
    WriteOptions options;
    ASSERT_OK(layout_build(arena, schema, &layout, err));
    json_auto_t *properties = json_pack("{ss ss ss}", "write.parquet.compression-codec", "snappy",
                                        "parquet.enable.dictionary", below(maker, 2) ? "true" : "false",
                                        "write.parquet.page-row-limit", below(maker, 2) ? "37" : "600");
    ASSERT_OK(write_options_parse(arena, layout, properties, &options, err));
    options.dictionary_bytes = 20000;
    g_autoptr(Upload) upload = NULL;
    ASSERT_OK(store_begin_upload(maker->store, file->location, &upload, err));
    g_autoptr(ParquetWriter) writer = parquet_writer_new(maker->context, layout, &options, upload);
    g_autoptr(RowBuilder) builder = row_builder_new(maker->context->budget, layout);
    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(row_builder_add(builder, rows[i].children, err));
        if (i + 1 == count || below(maker, (int)count) == 0)
            ASSERT_OK(row_builder_flush(builder, writer, err));
    }
    FileMetrics metrics = {0};
    ASSERT_OK(parquet_writer_finish(writer, arena, &metrics, err));
    file->size_bytes = metrics.file_size_bytes;
}

// What the rows read as: a column that the schema lacks has its partition's value, its default or null.
static Row *write_rows(Maker *maker, LiveFile *file, const Schema *schema, size_t count) {
    g_autoptr(Arena) scratch = arena_new();
    Row *rows = ARENA_NEW(maker->model->arena, Row, count);
    Cell *cells = ARENA_NEW(scratch, Cell, count);
    for (size_t i = 0; i < count; i++) {
        for (int id = ID; id < COLUMNS; id++) {
            int distinct = id == ADDED || id == PART ? 3 : maker->size.distinct;
            rows[i].of[id] = !schema_find_id(schema, id)  ? (id == ADDED ? DEFAULT : NOTHING)
                             : below(maker, distinct + 1) ? below(maker, distinct)
                                                          : NOTHING;
        }
        if (file->partition->values)
            rows[i].of[PART] = (int)file->partition->values->integer;
        cells[i] = cell_for(maker, scratch, &schema->root, 0, &rows[i]);
    }
    write_file(maker, file, schema, cells, count);
    return rows;
}

static void add_data(Maker *maker, int commit) {
    DeleteModel *model = maker->model;
    size_t count = (size_t)below(maker, maker->size.most_rows) + 1;
    LiveFile *file = new_file(maker, CONTENT_DATA, &PARTITIONS[below(maker, 3)], commit, count);
    VEC_PUSH(model->arena, &maker->rows,
             write_rows(maker, file, &model->metadata.schemas.items[below(maker, 2)], count));
    VEC_PUSH(model->arena, &model->row_counts, (int64_t)count);
    VEC_PUSH(model->arena, &model->expected, ARENA_NEW(model->arena, bool, count));
    VEC_PUSH(model->arena, &maker->by_position, ARENA_NEW(model->arena, bool, count));
    VEC_PUSH(model->arena, &maker->vectors, NULL);
}

static void *key_of(const Row *row, const LiveFile *deletes) {
    uint64_t key = 1;
    for (size_t i = 0; i < deletes->equality_id_count; i++)
        key = key << 20 | (uint64_t)(row->of[deletes->equality_ids[i]] + 1);
    return GSIZE_TO_POINTER(key);
}

static void add_equality_deletes(Maker *maker, int commit) {
    static const int32_t keys[][3] = {{ID},
                                      {ID},
                                      {ID},
                                      {NAME},
                                      {NAME},
                                      {REAL},
                                      {PRICE},
                                      {INNER},
                                      {CODE},
                                      {DROPPED},
                                      {ID, NAME},
                                      {NAME, ID},
                                      {CODE, INNER},
                                      {ID, PART},
                                      {ADDED, REAL, ID},
                                      {DROPPED, NAME},
                                      {REAL, NAME}};
    DeleteModel *model = maker->model;
    size_t count = (size_t)below(maker, MIN(maker->size.most_rows, maker->size.distinct / 4)) + 1;
    LiveFile *file = new_file(maker, CONTENT_EQUALITY_DELETES, &PARTITIONS[below(maker, 3)], commit, count);
    file->equality_ids = keys[below(maker, G_N_ELEMENTS(keys))];
    const Schema *whole = &model->metadata.schemas.items[below(maker, 2)];
    for (size_t i = 0; i < 3 && file->equality_ids[i]; i++, file->equality_id_count++)
        if (!schema_find_id(whole, file->equality_ids[i]))
            whole = &model->metadata.schemas.items[1 - whole->id];
    Schema schema = *whole;
    if (below(maker, 3))
        ASSERT_OK(
            schema_project(model->arena, whole, file->equality_ids, file->equality_id_count, &schema, err));
    const Row *rows = write_rows(maker, file, &schema, count);
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(set, key_of(&rows[i], file));
    for (size_t f = 0; f < model->data.count; f++) {
        const LiveFile *data = model->data.items[f];
        bool reaches = data->sequence_number < commit &&
                       (data->partition == file->partition || !file->partition->values);
        for (int64_t row = 0; reaches && row < model->row_counts.items[f]; row++)
            model->expected.items[f][row] |=
                g_hash_table_contains(set, key_of(&maker->rows.items[f][row], file));
    }
}

// Some pairs name files out of its reach, and some positions lie past the end.
static void add_position_deletes(Maker *maker, int commit) {
    DeleteModel *model = maker->model;
    g_autoptr(Arena) scratch = arena_new();
    const LiveFile *first = model->data.items[below(maker, (int)model->data.count)];
    size_t count = (size_t)below(maker, maker->size.most_rows / 4) + 1;
    LiveFile *file =
        new_file(maker, CONTENT_POSITION_DELETES, first->partition, commit - below(maker, 2), count);
    file->referenced_data_file = below(maker, 2) ? first->location : NULL;
    Cell *rows = ARENA_NEW(scratch, Cell, count), *cells = ARENA_NEW(scratch, Cell, 2 * count);
    for (size_t i = 0, f = 0; i < count; i++) {
        if (i == 0 || below(maker, 8) == 0)
            f = (size_t)below(maker, (int)model->data.count);
        const LiveFile *data = model->data.items[f];
        int64_t position =
            below(maker, 50) ? below(maker, (int)model->row_counts.items[f] + 1) : INT64_MAX - 1;
        cells[2 * i].value.bytes = str_of(data->location);
        cells[2 * i + 1].value.integer = position;
        rows[i].children = &cells[2 * i];
        if (data->partition == file->partition && data->sequence_number <= file->sequence_number &&
            !maker->vectors.items[f] && (!file->referenced_data_file || data == first) &&
            position < model->row_counts.items[f])
            maker->by_position.items[f][position] = true;
    }
    const Layout *layout;
    ASSERT_OK(position_deletes_layout(scratch, &layout, err));
    write_file(maker, file, layout->schema, rows, count);
}

// A vector overrides the file's position deletes, even where it lacks their rows.
static void add_vector(Maker *maker, int commit) {
    DeleteModel *model = maker->model;
    size_t f = (size_t)below(maker, (int)model->data.count);
    if (maker->vectors.items[f])
        return;
    g_auto(PositionSet) set = position_set_make(maker->context->budget);
    for (int64_t row = 0; row < model->row_counts.items[f]; row++)
        if ((maker->by_position.items[f][row] = below(maker, 6) == 0))
            ASSERT_OK(position_set_add(&set, row, err));
    if (below(maker, 2))
        ASSERT_OK(position_set_add(&set, model->row_counts.items[f], err));
    LiveFile *file = new_file(maker, CONTENT_POSITION_DELETES, model->data.items[f]->partition, commit, 0);
    PuffinVector vectors[] = {{"elsewhere"}, {model->data.items[f]->location, &set}};
    g_autoptr(Upload) upload = NULL;
    ASSERT_OK(store_begin_upload(maker->store, file->location, &upload, err));
    ASSERT_OK(puffin_write_vectors(maker->context->budget, upload, vectors, 2, &file->size_bytes, err));
    file->format = FILE_PUFFIN;
    file->referenced_data_file = vectors[1].data_location;
    file->record_count = vectors[1].cardinality;
    file->content_offset = vectors[1].offset_bytes;
    file->content_size_bytes = vectors[1].size_bytes;
    maker->vectors.items[f] = file;
}

const DeleteModel *delete_model_new(Arena *arena, uint32_t seed, DeleteModelSize size) {
    DeleteModel *model = ARENA_NEW(arena, DeleteModel, 1);
    model->arena = arena;
    for (int32_t i = 0; i < 2; i++) {
        Schema schema;
        const char *text =
            arena_printf(arena, "{'type':'struct','schema-id':%d,'fields':[%s]}", i, SCHEMAS[i]);
        ASSERT_OK(schema_parse(arena, json_from_quotes(arena, text), &schema, err));
        VEC_PUSH(arena, &model->metadata.schemas, schema);
    }
    model->metadata.schema = &model->metadata.schemas.items[1];
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(Context) context = context_new((ContextOptions){.threads = 1});
    g_autoptr(Store) store = store_new_local();
    Maker maker = {model, size, random, context, store, check_temporary_folder(arena)};
    for (int commit = 1; commit <= size.commits; commit++) {
        add_data(&maker, commit);
        for (int i = below(&maker, 3); i > 0; i--)
            add_equality_deletes(&maker, commit);
        if (below(&maker, 2))
            add_position_deletes(&maker, commit);
        if (below(&maker, 6) == 0)
            add_vector(&maker, commit);
    }
    for (size_t f = 0; f < model->data.count; f++)
        for (int64_t row = 0; row < model->row_counts.items[f]; row++)
            model->expected.items[f][row] |= maker.by_position.items[f][row];
    return model;
}
