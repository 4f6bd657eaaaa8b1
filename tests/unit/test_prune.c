#include "format/manifest.h"
#include "format/prune.h"
#include "support/check.h"
#include "support/formats.h"

#include <math.h>

static Error *const err = &(Error){0};
static Arena *arena;

static const Filter *filter_of(const Schema *schema, const char *text) {
    const Filter *filter = NULL;
    ASSERT_OK(filter_parse(arena, schema, text, &filter, err));
    return filter;
}

// ---- What is ruled out, and what must not be. The column is called c.

static const Schema *one_column(const char *type) {
    return schema_of(arena, arena_printf(arena, "c %s", type));
}

static bool keeps_partition(const char *type, const char *transform, const char *value, const char *text) {
    const Schema *schema = one_column(type);
    const PartitionSpec *spec = spec_of(arena, schema, arena_printf(arena, "%s c", transform));
    Value tuple = value_of(arena, &spec->fields[0].type, value);
    return pruner_keeps_partition(pruner_new(arena, filter_of(schema, text), spec), &tuple);
}

static void test_partitions_are_ruled_out_to_their_edges(void) {
    static const struct {
        const char *type, *transform, *value, *kept, *dropped;
    } CASES[] = {
        {"string", "identity", "east", "c like 'ea%'", "c != 'east' or c is null"},
        {"string", "identity", NULL, "c is null", "c != 'east'"},
        {"double", "identity", "NaN", "c > 5", "c is not nan"},
        {"double", "identity", "-0.0", "c = 0", "c < 0"},
        {"timestamp", "day", "2024-01-31", "c <= '2024-01-31'", "c < '2024-01-31' or c >= '2024-02-01'"},
        {"timestamp_ns", "hour", "25", "c = '1970-01-02 01:59:59.999999999'", "c >= '1970-01-02 02:00'"},
        {"date", "month", "649", "c = '2024-02-29'", "c not between '2024-02-01' and '2024-02-29'"},
        {"date", "year", "54", "c = '2024-12-31'", "c in ('2023-12-31', '2025-01-01')"},
        {"date", "day", "1970-01-01", "c = '1969-12-31'", "c = '1969-12-30'"}, // as early Java rounded
        {"long", "bucket[16]", "3", "c in (1, 34)", "c = 1 or c is null"},
        {"long", "bucket[16]", "3", "c != 34 and c > 0", "c = 34.5"},
        {"int", "truncate[10]", "-10", "c = -1", "c >= 0 or c < -10"},
        {"decimal(5, 2)", "truncate[50]", "10.50", "c = 10.99", "c > 10.99"},
        {"string", "truncate[2]", "ab", "c like 'abc%'", "c >= 'ac' or c < 'ab'"},
        {"string", "truncate[2]", "a", "c = 'a'", "c = 'ab'"},
        {"long", "truncate[10]", "2147483646", "c = -2147483648", "c = -2147483649"}, // wrapped as an int
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        if (!keeps_partition(CASES[i].type, CASES[i].transform, CASES[i].value, CASES[i].kept))
            g_error("%s rules out %s", CASES[i].kept, CASES[i].value);
        if (keeps_partition(CASES[i].type, CASES[i].transform, CASES[i].value, CASES[i].dropped))
            g_error("%s keeps %s", CASES[i].dropped, CASES[i].value);
    }
    g_assert_true(keeps_partition("int", "void", NULL, "c = 1"));
    g_assert_true(keeps_partition("int", "zigzag", NULL, "c = 1"));
}

// Ten values, with bounds written as the type `written`.
static ColumnMetrics metrics_of(const char *written, const char *lower, const char *upper, int64_t null_count,
                                int64_t nan_count) {
    Type type = type_named(arena, written);
    return (ColumnMetrics){1,
                           COUNT_UNKNOWN,
                           10,
                           null_count,
                           nan_count,
                           bytes_of(arena, &type, value_of(arena, &type, lower)),
                           bytes_of(arena, &type, value_of(arena, &type, upper))};
}

static bool keeps_file_of(const Schema *schema, ColumnMetrics metrics, const char *text) {
    DataFile file = {.metrics = {.record_count = 10, .columns = {&metrics, 1, 1}}};
    return pruner_keeps_file(pruner_new(arena, filter_of(schema, text), spec_of(arena, schema, "")), &file);
}

static bool keeps_file(const char *type, ColumnMetrics metrics, const char *text) {
    return keeps_file_of(one_column(type), metrics, text);
}

static void test_metrics_rule_files_out(void) {
    ColumnMetrics metrics = metrics_of("int", "5", "9", 0, COUNT_UNKNOWN);
    g_assert_true(keeps_file("int", metrics, "c >= 9 and c <= 5"));
    g_assert_false(keeps_file("int", metrics, "c > 9 or c < 5 or c in (4, 10) or c is null"));
    g_assert_false(keeps_file("int", metrics, "c not between 5 and 9"));
    g_assert_false(keeps_file("int", metrics_of("int", NULL, NULL, 10, COUNT_UNKNOWN), "c is not null"));
    g_assert_false(keeps_file("int", metrics_of("int", "5", NULL, 0, COUNT_UNKNOWN), "c < 5"));
    g_assert_false(keeps_file("string", metrics_of("string", "a", "a", 0, COUNT_UNKNOWN), "c != 'a'"));
    g_assert_false(keeps_file("double", metrics_of("double", NULL, NULL, 4, 6), "c < 1"));
}

static void test_missing_or_inverted_metrics_rule_nothing_out(void) {
    ColumnMetrics unknown = metrics_of("int", NULL, NULL, COUNT_UNKNOWN, COUNT_UNKNOWN);
    g_assert_true(keeps_file("int", unknown, "c = 1 and c is null"));
    g_assert_true(keeps_file("int", metrics_of("int", "9", "5", 0, 0), "c = 7 and c = 1 and c = 20"));
    g_assert_true(
        keeps_file_of(schema_of(arena, "a int; c int"), metrics_of("int", "5", "9", 0, 0), "c = 1"));
    const char *uuid = "10000000-0000-0000-0000-000000000000";
    g_assert_true(keeps_file("uuid", metrics_of("uuid", uuid, uuid, 0, 0),
                             "c = '90000000-0000-0000-0000-000000000000'"));
}

static void test_bounds_alone_never_rule_out_nan(void) {
    ColumnMetrics uncounted = metrics_of("double", "1", "1", 0, COUNT_UNKNOWN);
    g_assert_true(keeps_file("double", uncounted, "c is nan and c > 5 and c != 1"));
    g_assert_false(keeps_file("double", uncounted, "c < 1"));
    g_assert_false(keeps_file("double", metrics_of("double", "1", "1", 0, 0), "c is nan or c > 5 or c != 1"));
    g_assert_true(keeps_file("double", metrics_of("double", "NaN", "NaN", 0, COUNT_UNKNOWN), "c = 1"));
    g_assert_true(keeps_file("double", metrics_of("double", "3", "NaN", 0, COUNT_UNKNOWN), "c = 1"));
}

static void test_bounds_from_before_a_promotion(void) {
    ColumnMetrics ints = metrics_of("int", "-5", "9", 0, 0), floats = metrics_of("float", "0.5", "2", 0, 0);
    ColumnMetrics dates = metrics_of("date", "2024-01-30", "2024-01-31", 0, 0);
    g_assert_true(keeps_file("long", ints, "c = -5") && !keeps_file("long", ints, "c = 10"));
    g_assert_true(keeps_file("double", floats, "c = 2") && !keeps_file("double", floats, "c > 2"));
    g_assert_true(keeps_file("timestamp", dates, "c = '2024-01-31'"));
    g_assert_false(keeps_file("timestamp", dates, "c > '2024-01-31'"));
}

static void test_an_old_schema_is_not_judged_in_a_later_types_unit(void) {
    const PartitionSpec *spec = spec_of(arena, one_column("timestamp"), "day c");
    const Pruner *pruner = pruner_new(arena, filter_of(one_column("date"), "c = '2024-01-31'"), spec);
    Value day = value_of(arena, &spec->fields[0].type, "2024-01-31");
    g_assert_true(pruner_keeps_partition(pruner, &day));
}

static void test_a_truncated_upper_bound_need_not_be_rounded_up(void) {
    ColumnMetrics metrics = metrics_of("string", "a", "abcdefghijklmnop", 0, 0);
    g_assert_true(keeps_file("string", metrics, "c = 'abcdefghijklmnopqrs'"));
    g_assert_false(keeps_file("string", metrics, "c >= 'abcdefghijklmnoq'"));
    g_assert_true(keeps_file("fixed[2]", metrics_of("binary", "01", "02", 0, 0), "c = x'02ff'"));
}

static void test_summaries_that_do_not_fit_the_spec_rule_nothing_out(void) {
    const Schema *schema = one_column("int");
    const Pruner *pruner =
        pruner_new(arena, filter_of(schema, "c = 1"), spec_of(arena, schema, "identity c"));
    ColumnMetrics bounds = metrics_of("int", "5", "9", 0, 0);
    PartitionSummary summaries[2] = {{.lower_bound = bounds.lower_bound, .upper_bound = bounds.upper_bound}};
    ManifestFile manifest = {.has_partitions = true, .partitions = {summaries, 1, 2}};
    g_assert_false(pruner_keeps_manifest(pruner, &manifest));
    g_assert_true(pruner_keeps_manifest(NULL, &manifest));
    manifest.partitions.count = 2;
    g_assert_true(pruner_keeps_manifest(pruner, &manifest));
}

// ---- Against the rows themselves

typedef struct {
    const char *type;
    const char *transforms[7];
    const char *values[12]; // ascending, with neighbours at the edges of partitions
} Domain;

// clang-format off
static const Domain DOMAINS[] = {
    {"int", {"identity", "bucket[3]", "truncate[10]", "void"},
     {"-2147483648", "-11", "-10", "-1", "0", "9", "10", "2147483647"}},
    {"long", {"identity", "bucket[3]", "truncate[7]"},
     {"-9223372036854775808", "-1", "0", "6", "7", "2147483648", "9223372036854775807"}},
    {"double", {"identity"}, {"-inf", "-1.5", "-0.0", "0.0", "1e-300", "2", "inf", "nan"}},
    {"float", {"identity"}, {"-inf", "-0.0", "0.0", "0.1", "3e38", "nan"}},
    {"decimal(4, 1)", {"identity", "bucket[3]", "truncate[5]"}, {"-999.9", "-0.1", "0", "0.4", "0.5", "999.9"}},
    {"date", {"identity", "bucket[3]", "year", "month", "day"},
     {"-5877641-06-23", "1969-12-31", "1970-01-01", "2024-01-31", "2024-02-01", "2025-01-01", "+5881580-07-11"}},
    {"timestamp", {"identity", "bucket[3]", "year", "month", "day", "hour"},
     {"-290000-01-01", "1969-12-31T23:59:59.999999", "1970-01-01", "2024-01-31T22:59:59.999999",
      "2024-01-31T23:00", "2024-02-01", "+290000-01-01"}},
    {"timestamptz_ns", {"bucket[3]", "year", "day", "hour"},
     {"1677-09-21T00:12:44", "1969-12-31T23:59:59.999999999", "1970-01-01", "1970-01-01T00:00:00.000000001",
      "2262-04-11T23:47:16"}},
    {"string", {"identity", "bucket[3]", "truncate[1]", "truncate[2]"},
     {"", "a", "ab", "abc", "abd", "b", "é", "éa", "éab", "\U0010ffff"}},
    {"binary", {"identity", "bucket[3]", "truncate[1]"}, {"", "00", "0000", "7f", "80", "ff", "ffff"}},
    {"boolean", {"identity"}, {"false", "true"}},
};
// clang-format on

enum { COLUMN_COUNT = 2, ROW_COUNT = 10 };

typedef struct {
    GRand *random;
    const Domain *domains[COLUMN_COUNT];
    const Schema *schema;
    Value rows[ROW_COUNT][COLUMN_COUNT];
} Trial;

// For each row: -1 false, 0 unknown, 1 true.
typedef struct {
    int of[ROW_COUNT];
} Truths;

static int below(Trial *trial, size_t limit) {
    return g_rand_int_range(trial->random, 0, (int)limit);
}

static const char *pick(Trial *trial, const char *const *texts) {
    return texts[below(trial, g_strv_length((char **)texts))];
}

static const Type *column_type(const Trial *trial, int column) {
    return &trial->schema->root.fields[column].type;
}

static int sql_compare(const Type *type, const Value *a, const Value *b) {
    return value_member(type) == VALUE_REAL && a->real == b->real ? 0 : value_compare(type, a, b);
}

// Appends a test, and works out its truth in the plainest way.
static Truths invent_test(Trial *trial, GString *text) {
    static const char *const FORMS[] = {"= '%s'",  "!= '%s'",    "< '%s'",          "<= '%s'",
                                        "> '%s'",  ">= '%s'",    "in ('%s', '%s')", "between '%s' and '%s'",
                                        "is null", "like '%s%%'"};
    int column = below(trial, COLUMN_COUNT);
    const Type *type = column_type(trial, column);
    int form = below(trial, G_N_ELEMENTS(FORMS) - (type->kind != TYPE_STRING));
    const char *first = pick(trial, trial->domains[column]->values);
    const char *second = pick(trial, trial->domains[column]->values);
    g_string_append_printf(text, "c%d ", column);
    g_string_append_printf(text, FORMS[form], first, second);
    Value literals[] = {value_of(arena, type, first), value_of(arena, type, second)};
    Truths truths;
    for (int row = 0; row < ROW_COUNT; row++) {
        const Value *value = &trial->rows[row][column];
        if (value->is_null) {
            truths.of[row] = strcmp(FORMS[form], "is null") == 0;
            continue;
        }
        int a = sql_compare(type, value, &literals[0]), b = sql_compare(type, value, &literals[1]);
        bool is_like = type->kind == TYPE_STRING && g_str_has_prefix(text_of(arena, type, value), first);
        bool results[] = {a == 0, a != 0,   (a < 0),          a <= 0, (a > 0),
                          a >= 0, !a || !b, a >= 0 && b <= 0, false,  is_like};
        truths.of[row] = results[form] ? 1 : -1;
    }
    return truths;
}

static Truths invent_condition(Trial *trial, int depth, GString *text) {
    bool negated = below(trial, 3) == 0;
    g_string_append(text, negated ? "not (" : "(");
    Truths truths;
    if (depth == 0 || below(trial, 2)) {
        truths = invent_test(trial, text);
    } else {
        bool is_and = below(trial, 2);
        truths = invent_condition(trial, depth - 1, text);
        Truths right = invent_condition(trial, depth - 1, g_string_append(text, is_and ? " and " : " or "));
        for (int row = 0; row < ROW_COUNT; row++)
            truths.of[row] = is_and ? MIN(truths.of[row], right.of[row]) : MAX(truths.of[row], right.of[row]);
    }
    g_string_append_c(text, ')');
    for (int row = 0; row < ROW_COUNT && negated; row++)
        truths.of[row] = -truths.of[row];
    return truths;
}

static const PartitionSpec *invent_table(Trial *trial) {
    for (int i = 0; i < COLUMN_COUNT; i++)
        trial->domains[i] = &DOMAINS[below(trial, G_N_ELEMENTS(DOMAINS))];
    trial->schema = schema_of(
        arena, arena_printf(arena, "c0 %s; c1 %s", trial->domains[0]->type, trial->domains[1]->type));
    for (int row = 0; row < ROW_COUNT; row++)
        for (int i = 0; i < COLUMN_COUNT; i++)
            trial->rows[row][i] = value_of(arena, column_type(trial, i),
                                           below(trial, 6) ? pick(trial, trial->domains[i]->values) : NULL);
    return spec_of(arena, trial->schema,
                   arena_printf(arena, "%s c0", pick(trial, trial->domains[0]->transforms)));
}

// True metrics of the rows in `members`, some of them left out.
static ColumnMetrics measure(Trial *trial, int column, unsigned members) {
    const Type *type = column_type(trial, column);
    ColumnMetrics metrics = {.field_id = column + 1};
    Value least = {.is_null = true}, greatest = least;
    for (int row = 0; row < ROW_COUNT; row++) {
        const Value *value = &trial->rows[row][column];
        if (!(members >> row & 1))
            continue;
        bool is_nan = !value->is_null && value_member(type) == VALUE_REAL && isnan(value->real);
        metrics.value_count++;
        metrics.null_count += value->is_null;
        metrics.nan_count += is_nan;
        if (value->is_null || is_nan)
            continue;
        least = least.is_null || value_compare(type, value, &least) < 0 ? *value : least;
        greatest = value_compare(type, value, &greatest) > 0 ? *value : greatest;
    }
    int64_t *counts[] = {&metrics.value_count, &metrics.null_count, &metrics.nan_count};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = below(trial, 5) ? *counts[i] : COUNT_UNKNOWN;
    metrics.lower_bound = below(trial, 5) ? bytes_of(arena, type, least) : (Str){0};
    metrics.upper_bound = below(trial, 5) ? bytes_of(arena, type, greatest) : (Str){0};
    return metrics;
}

static Value partition_of(const Trial *trial, const PartitionSpec *spec, int row) {
    return transform_apply(&spec->fields[0].transform, column_type(trial, 0), &trial->rows[row][0]);
}

// A file with this row and the others of its partition.
static DataFile file_around(Trial *trial, const PartitionSpec *spec, int row) {
    Value *tuple = ARENA_NEW(arena, Value, 1);
    *tuple = partition_of(trial, spec, row);
    unsigned members = 0;
    for (int other = 0; other < ROW_COUNT; other++) {
        Value partition = partition_of(trial, spec, other);
        members |= (unsigned)partition_equal(spec, tuple, &partition) << other;
    }
    DataFile file = {.location = "f", .partition = tuple};
    for (int i = 0; i < COLUMN_COUNT; i++)
        VEC_PUSH(arena, &file.metrics.columns, measure(trial, i, members));
    return file;
}

static ManifestFile manifest_of(const PartitionSpec *spec, const DataFile *files, size_t count) {
    g_autoptr(Budget) budget = budget_new(1 << 24);
    g_autoptr(ManifestWriter) writer = NULL;
    ASSERT_OK(manifest_writer_new(budget, &(ManifestWriterOptions){2, MANIFEST_DATA, spec, 1}, &writer, err));
    for (size_t i = 0; i < count; i++)
        ASSERT_OK(manifest_writer_add(writer, &files[i], MANIFEST_INHERIT, err));
    ManifestFile manifest;
    ASSERT_OK(manifest_writer_finish(writer, arena, "m", &(Str){0}, &manifest, err));
    return manifest;
}

typedef struct {
    int rows, files, manifests;
} Dropped;

static void run_trial(uint32_t seed, Dropped *dropped) {
    enum { FILES_IN_MANIFEST = 3, CONDITIONS = 12 };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Trial trial = {random};
    const PartitionSpec *spec = invent_table(&trial);
    DataFile files[ROW_COUNT];
    for (int row = 0; row < ROW_COUNT; row++)
        files[row] = file_around(&trial, spec, row);
    ManifestFile manifest = manifest_of(spec, files, FILES_IN_MANIFEST);
    for (int i = 0; i < CONDITIONS; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        Truths truths = invent_condition(&trial, 2, text);
        const Filter *filter = filter_of(trial.schema, text->str);
        const Pruner *pruner = pruner_new(arena, filter, spec);
        bool keeps_manifest = pruner_keeps_manifest(pruner, &manifest);
        for (int row = 0; row < ROW_COUNT; row++) {
            Value values[COLUMN_COUNT];
            for (size_t c = 0; c < filter->column_count; c++)
                values[c] = trial.rows[row][filter->field_ids[c] - 1];
            bool matches = filter_matches(filter, values), is_kept = pruner_keeps_file(pruner, &files[row]);
            if (matches != (truths.of[row] == 1))
                g_error("seed %u: %s is wrong about row %d", seed, text->str, row);
            if (matches && (!is_kept || (row < FILES_IN_MANIFEST && !keeps_manifest)))
                g_error("seed %u: %s loses row %d under %s", seed, text->str, row,
                        spec->fields[0].transform.name);
            dropped->rows += !matches;
            dropped->files += !is_kept;
        }
        dropped->manifests += !keeps_manifest;
    }
}

static void test_no_matching_row_is_ever_pruned(void) {
    Dropped dropped = {0};
    for (uint32_t seed = 1; seed <= 1500; seed++, arena_reset(arena))
        run_trial(seed, &dropped);
    // Keeping everything would be safe too.
    g_assert_cmpint(dropped.files, >, dropped.rows / 3);
    g_assert_cmpint(dropped.manifests, >, 500);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    g_test_add_func("/prune/partitions_are_ruled_out_to_their_edges",
                    test_partitions_are_ruled_out_to_their_edges);
    g_test_add_func("/prune/metrics_rule_files_out", test_metrics_rule_files_out);
    g_test_add_func("/prune/missing_or_inverted_metrics_rule_nothing_out",
                    test_missing_or_inverted_metrics_rule_nothing_out);
    g_test_add_func("/prune/bounds_alone_never_rule_out_nan", test_bounds_alone_never_rule_out_nan);
    g_test_add_func("/prune/bounds_from_before_a_promotion", test_bounds_from_before_a_promotion);
    g_test_add_func("/prune/an_old_schema_is_not_judged_in_a_later_types_unit",
                    test_an_old_schema_is_not_judged_in_a_later_types_unit);
    g_test_add_func("/prune/a_truncated_upper_bound_need_not_be_rounded_up",
                    test_a_truncated_upper_bound_need_not_be_rounded_up);
    g_test_add_func("/prune/summaries_that_do_not_fit_the_spec_rule_nothing_out",
                    test_summaries_that_do_not_fit_the_spec_rule_nothing_out);
    g_test_add_func("/prune/no_matching_row_is_ever_pruned", test_no_matching_row_is_ever_pruned);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
