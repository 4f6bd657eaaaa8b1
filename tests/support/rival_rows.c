// The moves of support/rival.h that add and delete rows.
#include "format/position_deletes.h"
#include "support/check.h"
#include "support/rival.h"
#include "support/rival_commit.h"
#include "support/stored_rows.h"
#include "table/delete_writer.h"
#include "table/rows_builder.h"

#include <stdlib.h>

static Error error, *const err = &error;

enum { MOST_COLUMNS = 4 };

typedef struct {
    Partition partition;
    Cell cells[MOST_COLUMNS];
} NewRow;

typedef VEC(NewRow) NewRows;
typedef VEC(const StoredRow *) Victims;

// Writes a file like `model` for each partition that the rows have.
static void write_files(RivalCommit *commit, const Schema *schema, DataFile model, NewRows rows) {
    const Table *rival = commit->table->rival.table;
    g_autoptr(Arena) scratch = arena_new();
    const Layout *layout;
    WriteOptions options;
    ASSERT_OK(layout_build(scratch, schema, &layout, err));
    ASSERT_OK(write_options_parse(scratch, layout, rival->metadata->properties, &options, err));
    bool *written = ARENA_NEW(scratch, bool, rows.count);
    for (size_t first = 0; first < rows.count; first++) {
        if (written[first])
            continue;
        const Partition *partition = &rows.items[first].partition;
        g_autoptr(RowBuilder) builder = row_builder_new(rival->context->budget, layout);
        for (size_t i = first; i < rows.count; i++) {
            if (!partition_key_equal(partition, &rows.items[i].partition))
                continue;
            written[i] = true;
            ASSERT_OK(row_builder_add(builder, rows.items[i].cells, err));
        }
        DataFile file = model;
        file.location = transaction_name_data_file(commit->transaction, partition->spec, partition->values);
        file.spec_id = partition->spec->id;
        file.partition = partition->values;
        g_autoptr(Upload) upload = NULL;
        ASSERT_OK(store_begin_upload(rival->store, file.location, &upload, err));
        g_autoptr(ParquetWriter) writer = parquet_writer_new(rival->context, layout, &options, upload);
        ASSERT_OK(row_builder_flush(builder, writer, err));
        ASSERT_OK(parquet_writer_finish(writer, commit->table->arena, &file.metrics, err));
        if (file.content == CONTENT_POSITION_DELETES)
            file.metrics.columns.count = 0;
        VEC_PUSH(commit->table->arena, &commit->added, file);
    }
}

static Cell number(int64_t value) {
    return (Cell){.value.integer = value};
}

// Writes these rows with new noise, and puts them in the model.
static void insert(RivalCommit *commit, Ids ids) {
    TestTable *table = commit->table;
    const Metadata *metadata = transaction_first_metadata(commit->transaction);
    const Type *root = &metadata->schema->root;
    NewRows rows = {0};
    for (size_t i = 0; i < ids.count; i++) {
        ModelRow *model = &table->expected.items[ids.items[i]];
        *model = (ModelRow){true, model->part, (int64_t)context_random(table->rival.context),
                            root->field_count > COLUMN_NOISE ? root->fields[COLUMN_NOISE].id : 0};
        Value *partition = ARENA_NEW(table->arena, Value, 1);
        *partition = stored_row_partition(metadata->spec, ids.items[i], model->part);
        VEC_PUSH(table->arena, &rows,
                 (NewRow){{metadata->spec, partition},
                          {number(ids.items[i]), number(model->part), number(model->noise),
                           number(~model->noise)}});
    }
    write_files(commit, metadata->schema, (DataFile){CONTENT_DATA}, rows);
}

void rival_append(TestTable *table, int partition_count, int row_count) {
    g_auto(RivalCommit) commit = rival_begin(table, "append");
    for (int part = 0; part < partition_count; part++) {
        Ids ids = {0};
        for (int i = 0; i < row_count; i++) {
            VEC_PUSH(table->arena, &ids, (int64_t)table->expected.count);
            VEC_PUSH(table->arena, &table->expected, (ModelRow){.part = part});
        }
        insert(&commit, ids);
    }
    rival_commit(&commit);
}

static void delete_by_key(RivalCommit *commit, DeleteMethod method, const PartitionSpec *everywhere,
                          Victims victims) {
    Arena *arena = commit->table->arena;
    DataFile model = {CONTENT_EQUALITY_DELETES};
    if (method == BY_TWO_KEYS)
        VEC_PUSH(arena, &model.equality_ids, COLUMN_NOISE);
    VEC_PUSH(arena, &model.equality_ids, COLUMN_ID);
    Schema keys;
    ASSERT_OK(schema_project(arena, transaction_first_metadata(commit->transaction)->schema,
                             model.equality_ids.items, model.equality_ids.count, &keys, err));
    NewRows rows = {0};
    for (size_t i = 0; i < victims.count; i++) {
        const StoredRow *row = victims.items[i];
        VEC_PUSH(arena, &rows,
                 (NewRow){everywhere ? (Partition){everywhere} : *row->file->partition,
                          {number(method == BY_TWO_KEYS ? row->noise : row->id), number(row->id)}});
    }
    write_files(commit, &keys, model, rows);
}

static int by_path_then_position(const void *a, const void *b) {
    const StoredRow *left = *(const StoredRow *const *)a, *right = *(const StoredRow *const *)b;
    return strcmp(left->file->location, right->file->location) ?: (int)(left->position - right->position);
}

static void delete_in_partitions(RivalCommit *commit, Victims victims) {
    Arena *arena = commit->table->arena;
    if (victims.count)
        qsort(victims.items, victims.count, sizeof *victims.items, by_path_then_position);
    NewRows rows = {0};
    for (size_t i = 0; i < victims.count; i++) {
        const StoredRow *row = victims.items[i];
        VEC_PUSH(arena, &rows,
                 (NewRow){*row->file->partition,
                          {{.value.bytes = str_of(row->file->location)}, number(row->position)}});
    }
    const Layout *layout;
    ASSERT_OK(position_deletes_layout(arena, &layout, err));
    write_files(commit, layout->schema, (DataFile){CONTENT_POSITION_DELETES}, rows);
}

// As Java does, this leaves a removed file's other deletes dangling.
static void remove_own_deletes(RivalCommit *commit, const LiveFiles *files, const LiveFile *data,
                               bool only_vector) {
    for (size_t i = 0; i < files->deletes.count; i++) {
        const LiveFile *file = files->deletes.items[i];
        if (g_strcmp0(file->referenced_data_file, data->location) == 0 &&
            (!only_vector || file->format == FILE_PUFFIN))
            VEC_PUSH(commit->table->arena, &commit->removed, file);
    }
}

// A deletion vector takes the place of its file's earlier position deletes.
static void delete_in_files(RivalCommit *commit, const LiveFiles *files, StoredRows rows, Victims victims) {
    g_autoptr(Arena) scratch = arena_new();
    bool as_vectors = files->metadata->format_version > 2;
    VEC(DeletesForFile) wanted = {0};
    for (size_t i = 0; i < victims.count;) {
        const LiveFile *file = victims.items[i]->file;
        PositionSet *positions = position_sets_new(scratch, commit->table->rival.context->budget, 1);
        for (; i < victims.count && victims.items[i]->file == file; i++)
            ASSERT_OK(position_set_add(positions, victims.items[i]->position, err));
        for (size_t j = 0; as_vectors && j < rows.count; j++)
            if (rows.items[j].file == file && rows.items[j].is_deleted_by_position)
                ASSERT_OK(position_set_add(positions, rows.items[j].position, err));
        if (as_vectors)
            remove_own_deletes(commit, files, file, false);
        VEC_PUSH(scratch, &wanted, (DeletesForFile){file->location, file->partition, positions});
    }
    DataFile *written = ARENA_NEW(scratch, DataFile, wanted.count);
    ASSERT_OK(delete_writer_write(commit->transaction, commit->table->arena, wanted.items, wanted.count,
                                  written, err));
    for (size_t i = 0; i < wanted.count; i++)
        VEC_PUSH(commit->table->arena, &commit->added, written[i]);
}

static bool has_id(Ids ids, int64_t id) {
    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i] == id)
            return true;
    return false;
}

static void change_rows(TestTable *table, DeleteMethod method, Ids ids, bool adds_again) {
    const PartitionSpec *everywhere =
        method == BY_KEY_EVERYWHERE ? rival_add_spec(table, UNPARTITIONED) : NULL;
    g_auto(RivalCommit) commit = rival_begin(table, adds_again ? "overwrite" : "delete");
    const LiveFiles *files = test_table_files(table);
    StoredRows rows = stored_rows_read(table, files);
    Victims victims = {0};
    Ids found = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (!stored_row_is_live(&rows.items[i]) || !has_id(ids, rows.items[i].id))
            continue;
        VEC_PUSH(table->arena, &victims, &rows.items[i]);
        VEC_PUSH(table->arena, &found, rows.items[i].id);
        if (!table->expected.items[rows.items[i].id].present)
            g_error("row %d is back, or is there twice", (int)rows.items[i].id);
        table->expected.items[rows.items[i].id].present = false;
    }
    if (method >= BY_KEY)
        delete_by_key(&commit, method, everywhere, victims);
    else if (method == BY_POSITION_IN_PARTITION && files->metadata->format_version == 2)
        delete_in_partitions(&commit, victims);
    else
        delete_in_files(&commit, files, rows, victims);
    if (adds_again)
        insert(&commit, found);
    rival_commit(&commit);
}

void rival_delete(TestTable *table, DeleteMethod method, Ids ids) {
    change_rows(table, method, ids, false);
}

void rival_upsert(TestTable *table, DeleteMethod method, Ids ids) {
    change_rows(table, method, ids, true);
}

void rival_delete_blindly(TestTable *table, Ids ids) {
    g_auto(RivalCommit) commit = rival_begin(table, "delete");
    const LiveFiles *files = test_table_files(table);
    const PartitionSpec *spec = files->metadata->spec;
    StoredRows rows = stored_rows_read(table, files);
    Victims victims = {0};
    for (size_t i = 0; i < rows.count; i++) {
        StoredRow *row = &rows.items[i];
        if (!stored_row_is_live(row) || !has_id(ids, row->id))
            continue;
        if (row->file->partition->spec == spec || spec->field_count == 0)
            table->expected.items[row->id].present = false;
        Value *value = ARENA_NEW(table->arena, Value, 1);
        Partition *partition = ARENA_NEW(table->arena, Partition, 1);
        LiveFile *assumed = ARENA_NEW(table->arena, LiveFile, 1);
        *value = stored_row_partition(spec, row->id, row->part);
        *partition = (Partition){spec, value};
        assumed->partition = partition;
        row->file = assumed;
        VEC_PUSH(table->arena, &victims, row);
    }
    delete_by_key(&commit, BY_KEY, NULL, victims);
    rival_commit(&commit);
}

void rival_convert_deletes(TestTable *table) {
    g_auto(RivalCommit) commit = rival_begin(table, "replace");
    const LiveFiles *files = test_table_files(table);
    StoredRows rows = stored_rows_read(table, files);
    Victims victims = {0};
    for (size_t i = 0; i < rows.count; i++)
        if (rows.items[i].is_deleted_by_key && !rows.items[i].is_deleted_by_position)
            VEC_PUSH(table->arena, &victims, &rows.items[i]);
    delete_in_files(&commit, files, rows, victims);
    for (size_t i = 0; i < files->deletes.count; i++)
        if (files->deletes.items[i]->content == CONTENT_EQUALITY_DELETES)
            VEC_PUSH(table->arena, &commit.removed, files->deletes.items[i]);
    rival_commit(&commit);
}

// Returns the rows that go with it. `file` may be from an earlier listing.
static Ids remove_data_file(RivalCommit *commit, const LiveFile *file) {
    TestTable *table = commit->table;
    const LiveFiles *files = test_table_files(table);
    for (size_t i = 0; i < files->data.count; i++)
        if (strcmp(files->data.items[i]->location, file->location) == 0)
            VEC_PUSH(table->arena, &commit->removed, files->data.items[i]);
    remove_own_deletes(commit, files, file, true);
    StoredRows rows = stored_rows_read(table, files);
    Ids ids = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (!stored_row_is_live(&rows.items[i]) || strcmp(rows.items[i].file->location, file->location) != 0)
            continue;
        if (!table->expected.items[rows.items[i].id].present)
            g_error("row %d is back, or is there twice", (int)rows.items[i].id);
        table->expected.items[rows.items[i].id].present = false;
        VEC_PUSH(table->arena, &ids, rows.items[i].id);
    }
    return ids;
}

void rival_rewrite(TestTable *table, const LiveFile *dropped) {
    g_auto(RivalCommit) commit = rival_begin(table, dropped ? "delete" : "replace");
    commit.merges_manifests = true;
    if (dropped)
        remove_data_file(&commit, dropped);
    rival_commit(&commit);
}

void rival_overwrite(TestTable *table, const LiveFile *file) {
    g_auto(RivalCommit) commit = rival_begin(table, "overwrite");
    Ids ids = remove_data_file(&commit, file);
    if (ids.count > 1)
        insert(&commit, (Ids){ids.items + 1, ids.count - 1});
    rival_commit(&commit);
}
