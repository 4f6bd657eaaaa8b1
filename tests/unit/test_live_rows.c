// A reader leaves out exactly the deleted rows, and numbers the others as they stood in the file.
#include "format/metadata_columns.h"
#include "format/parquet/kernels.h"
#include "format/parquet/sieve.h"
#include "format/parquet/slice.h"
#include "support/check.h"
#include "support/leaf_model.h"
#include "table/digest.h"
#include "table/rewrite.h"

static Error error, *const err = &error;

// Scattered at some density, and in runs that cover whole pages.
static PositionSet random_deletes(GRand *random, Budget *budget, int64_t row_count) {
    static const double shares[] = {0, 0.002, 0.05, 0.5, 0.99, 1};
    PositionSet set = position_set_make(budget);
    double share = 0;
    for (int64_t row = 0; row < row_count; row++) {
        if (row == 0 || g_rand_int(random) % 700 == 0)
            share = shares[g_rand_int(random) % G_N_ELEMENTS(shares)];
        if (g_rand_double(random) < share)
            ASSERT_OK(position_set_add(&set, row, err));
    }
    return set;
}

// Copies the rows that are not deleted, and checks the batch's counts.
static void copy_rows(const LeafBatch *batch, const PositionSet *deleted, LeafBuilder *out) {
    int64_t row = -1;
    size_t values = 0, rows = 0;
    for (size_t i = 0; i < batch->level_count; i++) {
        uint8_t rep = batch->rep ? batch->rep[i] : 0, def = batch->def ? batch->def[i] : out->leaf->max_def;
        row += rep == 0;
        rows += rep == 0;
        values += def == out->leaf->max_def;
        if (position_set_has(deleted, row))
            continue;
        ASSERT_OK(def == out->leaf->max_def
                      ? leaf_builder_add_bytes(out, rep, batch_value(batch, values - 1), err)
                      : leaf_builder_add_null(out, rep, def, err));
    }
    g_assert_cmpuint(batch->value_count, ==, values);
    g_assert_cmpuint(batch->row_count, ==, rows);
    g_assert_true(batch->indices || batch->values.count == values);
}

static void assert_same(const LeafBuilder *actual, const LeafBuilder *expected) {
    g_assert_cmpuint(actual->row_count, ==, expected->row_count);
    g_assert_true(str_equal(buffer_str(&actual->def), buffer_str(&expected->def)));
    g_assert_true(str_equal(buffer_str(&actual->rep), buffer_str(&expected->rep)));
    g_assert_true(str_equal(buffer_str(&actual->data), buffer_str(&expected->data)));
}

// Reads a leaf of the whole file, in ranges of random length.
static void read_leaf(LeafModel *model, LeafReader *reader, Source *source, size_t leaf, LeafBuilder *out) {
    for (size_t group = 0; group < source_row_group_count(source); group++) {
        int64_t count = source_row_count(source, group);
        for (RowRange rows = {group}; rows.first_row < count; rows.first_row += rows.row_count) {
            int64_t wanted = g_rand_boolean(model->random) ? count : g_rand_int_range(model->random, 1, 900);
            rows.row_count = MIN(wanted, count - rows.first_row);
            size_t before = out->row_count;
            leaf_reader_start(reader, source, leaf, rows);
            for (LeafBatch batch;;) {
                ASSERT_OK(leaf_reader_next(reader, &batch, err));
                if (batch.level_count == 0)
                    break;
                copy_rows(&batch, NULL, out);
            }
            g_assert_cmpint(out->row_count - before, ==, source_live_rows(source, rows));
        }
    }
}

static void test_the_live_rows_are_the_models(gconstpointer data) {
    static const char *const properties[] = {
        "{}", "{'write.parquet.page-row-limit':'130'}", "{'parquet.enable.dictionary':'false'}",
        "{'write.parquet.dict-size-bytes':'900','write.parquet.page-row-limit':'400'}"};
    uint32_t seed = GPOINTER_TO_UINT(data);
    g_autoptr(RowFiles) files = row_files_new(MODEL_FIELDS, (ContextOptions){0});
    g_autoptr(LeafModel) model = leaf_model_new(files, seed);
    Budget *budget = files->context->budget;
    SourceFile file = leaf_model_write(model, 1 + seed % 3, (size_t)g_rand_int_range(model->random, 1, 2500),
                                       properties[seed % G_N_ELEMENTS(properties)]);
    g_auto(PositionSet) deleted =
        random_deletes(model->random, budget, model->row_count + (seed % 2 ? 99 : -99));
    file.deleted = &deleted;
    g_autoptr(Binder) binder = binder_new(files->context, files->store, files->layout, &files->schema, NULL);
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(LeafReader) reader = leaf_reader_new(budget, codecs);
    g_autoptr(Source) source = NULL;
    ASSERT_OK(source_open(binder, &file, &source, err));
    for (size_t i = 0; i < files->layout->leaf_count; i++) {
        g_auto(LeafBuilder) expected = leaf_builder_make(budget, &files->layout->leaves[i]);
        g_auto(LeafBuilder) actual = leaf_builder_make(budget, &files->layout->leaves[i]);
        LeafBatch all;
        ASSERT_OK(leaf_builder_batch(&model->leaves[i], &all, err));
        copy_rows(&all, &deleted, &expected);
        read_leaf(model, reader, source, i, &actual);
        assert_same(&actual, &expected);
    }
}

// Old writers end a page in the middle of a row, which ours never does.
static void test_a_row_may_span_batches(void) {
    g_autoptr(RowFiles) files = row_files_new(MODEL_FIELDS, (ContextOptions){0});
    g_autoptr(LeafModel) model = leaf_model_new(files, 3);
    Budget *budget = files->context->budget;
    const LeafBatch *batches = leaf_model_add_rows(model, 4000);
    g_auto(PositionSet) deleted = random_deletes(model->random, budget, model->row_count);
    Sieve sieve = sieve_make(budget);
    for (size_t i = 0; i < files->layout->leaf_count; i++) {
        const Leaf *leaf = &files->layout->leaves[i];
        g_auto(LeafBuilder) expected = leaf_builder_make(budget, leaf),
                            actual = leaf_builder_make(budget, leaf);
        copy_rows(&batches[i], &deleted, &expected);
        for (LeafBatch rest = batches[i]; rest.level_count;) {
            int64_t position = model->row_count - (int64_t)rest.row_count;
            size_t wanted = (size_t)g_rand_int_range(model->random, 1, 9),
                   count = MIN(rest.level_count, wanted);
            LeafBatch batch = rest;
            batch.level_count = count;
            batch.value_count = batch.values.count =
                batch.def ? KERNELS_PORTABLE.count_level(batch.def, count, leaf->max_def) : count;
            batch.row_count = batch.rep ? KERNELS_PORTABLE.count_level(batch.rep, count, 0) : count;
            slice_drop(&rest, &batch);
            ASSERT_OK(sieve_apply(&sieve, &deleted, position, leaf->max_def, &batch, err));
            if (batch.level_count)
                copy_rows(&batch, NULL, &actual);
        }
        assert_same(&actual, &expected);
    }
    sieve_clear(&sieve);
}

static void test_only_untouched_pages_are_offered_for_copying(void) {
    g_autoptr(RowFiles) files = row_files_new("{'id':1,'name':'a','required':false,'type':'string'},{'id':2,'"
                                              "name':'b','required':false,'type':'long'}",
                                              (ContextOptions){0});
    g_autoptr(LeafModel) model = leaf_model_new(files, 1);
    leaf_model_set_style(model, 0, (LeafStyle){.distinct = 5, .longest = 40});
    leaf_model_set_style(model, 1, (LeafStyle){0});
    SourceFile file = leaf_model_write(model, 1, 3000, "{'write.parquet.page-row-limit':'1000'}");
    g_auto(PositionSet) deleted = position_set_make(files->context->budget);
    ASSERT_OK(position_set_add(&deleted, 1500, err));
    file.deleted = &deleted;
    g_autoptr(Binder) binder = binder_new(files->context, files->store, files->layout, &files->schema, NULL);
    g_autoptr(Codecs) codecs = codecs_new();
    g_autoptr(LeafReader) reader = leaf_reader_new(files->context->budget, codecs);
    g_autoptr(Source) source = NULL;
    ASSERT_OK(source_open(binder, &file, &source, err));
    for (size_t leaf = 0; leaf < 2; leaf++) {
        leaf_reader_start(reader, source, leaf, (RowRange){0, 0, 3000});
        for (int page = 0; page < 3; page++) {
            LeafBatch batch;
            ASSERT_OK(leaf_reader_next(reader, &batch, err));
            g_assert_cmpuint(batch.row_count, ==, 1000 - (page == 1));
            g_assert_cmpint(batch.stored.kind == STORED_NOTHING, ==, page == 1);
            g_assert_cmpint(batch.indices != NULL, ==, leaf == 0);
            g_assert_true(!batch.indices || batch.dictionary_is_sparse);
        }
    }
}

// People delete rows to be rid of them, so not even a dictionary or a bound may keep their values.
static void test_a_rewrite_leaves_no_trace_of_a_deleted_value(void) {
    const char *plain =
        "{'write.parquet.compression-codec':'uncompressed','write.parquet.page-row-limit':'5000'}";
    g_autoptr(RowFiles) files =
        row_files_new("{'id':1,'name':'a','required':true,'type':'string'}", (ContextOptions){0});
    g_autoptr(LeafModel) model = leaf_model_new(files, 1);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0; i < 12000; i++)
        g_string_append_printf(rows, "['kept %d'],", i % 7);
    g_string_append(rows, "['secret']");
    g_auto(PositionSet) deleted = position_set_make(files->context->budget);
    ASSERT_OK(position_set_add(&deleted, 12000, err));
    SourceFile input = row_files_write(files, rows->str, plain);
    input.deleted = &deleted;
    const SourceFile inputs[] = {input, input};
    WriteOptions options = leaf_model_options(model, plain);
    RewriteJob job = {files->context, files->store, files->layout,         NULL,
                      &options,       INT32_MAX,    row_files_name_output, files};
    for (size_t count = 1; count <= 2; count++) {
        RewriteGroup group = {inputs, count};
        g_auto(Buffer) bytes = {.budget = files->context->budget};
        ASSERT_OK(rewrite_groups(&job, files->arena, &group, 1, err));
        ASSERT_OK(store_read_whole(files->store, group.outputs.items[0].location, &bytes, err));
        g_assert_cmpint(group.row_count, ==, 12000 * count);
        g_assert_nonnull(memmem(bytes.data, bytes.size, "kept 3", 6));
        g_assert_null(memmem(bytes.data, bytes.size, "secret", 6));
    }
}

#define VALUE "{'id':1,'name':'v','required':true,'type':'int'}"
#define LINEAGE                                                                                              \
    VALUE ",{'id':2147483540,'name':'_row_id','required':false,'type':'long'},"                              \
          "{'id':2147483539,'name':'_last_updated_sequence_number','required':false,'type':'long'}"
#define NUMBERED LINEAGE ",{'id':2147483645,'name':'_pos','required':true,'type':'long'}"

// With the second and third rows deleted.
static void assert_reads_as(const char *fields, const char *rows, OptionalInt first_row_id,
                            const char *expected) {
    g_autoptr(RowFiles) stored = row_files_new(fields, (ContextOptions){0});
    g_autoptr(RowFiles) numbered = row_files_new(NUMBERED, (ContextOptions){0});
    g_auto(PositionSet) deleted = position_set_make(numbered->context->budget);
    ASSERT_OK(position_set_add(&deleted, 1, err));
    ASSERT_OK(position_set_add(&deleted, 2, err));
    SourceFile file = row_files_write(stored, rows, NULL);
    file = (SourceFile){file.location, .deleted = &deleted, first_row_id, .sequence_number = 7,
                        .first_position = 50};
    g_autoptr(Binder) binder =
        binder_new(numbered->context, numbered->store, numbered->layout, &numbered->schema, NULL);
    g_autoptr(RowReader) reader = row_reader_new(numbered->context->budget, numbered->layout);
    g_autoptr(Source) source = NULL;
    ASSERT_OK(source_open(binder, &file, &source, err));
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t group = 0; group < source_row_group_count(source); group++) {
        row_reader_start(reader, source, (RowRange){group, 0, source_row_count(source, group)});
        for (const Cell *row;;) {
            ASSERT_OK(row_reader_next(reader, &row, err));
            if (!row)
                break;
            for (size_t i = 0; i < row->child_count; i++) {
                value_format(text, &numbered->schema.root.fields[i].type, &row->children[i].value);
                g_string_append_c(text, i + 1 < row->child_count ? ' ' : ';');
            }
        }
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_lineage_is_stored_or_inherited(void) {
    const char *bare = "[0], [1]; [2], [3], [4]";
    const char *mixed = "[0, 900, 2], [1, null, null]; [2, 901, 3], [3, null, 4], [4, 902, null]";
    const char *nulls = "[0, null, null], [1, null, null]; [2, null, null], [3, null, null]";
    const OptionalInt given = {true, 100}, none = {0};
    assert_reads_as(VALUE, bare, given, "0 100 7 50;3 103 7 53;4 104 7 54;");
    assert_reads_as(VALUE, bare, none, "0 null null 50;3 null null 53;4 null null 54;");
    assert_reads_as(LINEAGE, mixed, given, "0 900 2 50;3 103 4 53;4 902 7 54;");
    assert_reads_as(LINEAGE, mixed, none, "0 900 2 50;3 null 4 53;4 902 null 54;");
    assert_reads_as(LINEAGE, nulls, given, "0 100 7 50;3 103 7 53;");
}

static void test_a_digest_covers_live_rows_and_their_lineage(void) {
    g_autoptr(RowFiles) bare = row_files_new(VALUE, (ContextOptions){0});
    g_autoptr(RowFiles) files = row_files_new(LINEAGE, (ContextOptions){0});
    g_auto(PositionSet) deleted = position_set_make(files->context->budget);
    ASSERT_OK(position_set_add(&deleted, 1, err));
    SourceFile input = {
        row_files_write(bare, "[5], [6]; [7]", NULL).location, .deleted = &deleted, {true, 10}, 3};
    const char *outputs[] = {"[7, 12, 3], [5, 10, 3]", "[5, 10, 3], [7, 11, 3]", "[5, 10, 3], [7, 12, 4]",
                             "[5, 10, 3], [6, 11, 3], [7, 12, 3]", "[5, null, 3], [7, null, 3]"};
    const DigestJob job = {files->context, files->store, files->layout};
    Digest before, after;
    ASSERT_OK(digest_files(&job, &input, 1, &before, err));
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        ASSERT_OK(digest_files(&job, &(SourceFile){row_files_write(files, outputs[i], NULL).location}, 1,
                               &after, err));
        g_assert_cmpint(digest_equal(before, after), ==, i == 0);
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 2000 : 24); seed++) {
        g_autofree char *name = g_strdup_printf("/live-rows/model/%u", seed);
        g_test_add_data_func(name, GUINT_TO_POINTER(seed), test_the_live_rows_are_the_models);
    }
    g_test_add_func("/live-rows/ragged", test_a_row_may_span_batches);
    g_test_add_func("/live-rows/copying", test_only_untouched_pages_are_offered_for_copying);
    g_test_add_func("/live-rows/no-trace", test_a_rewrite_leaves_no_trace_of_a_deleted_value);
    g_test_add_func("/live-rows/lineage", test_lineage_is_stored_or_inherited);
    g_test_add_func("/live-rows/digest", test_a_digest_covers_live_rows_and_their_lineage);
    return g_test_run();
}
