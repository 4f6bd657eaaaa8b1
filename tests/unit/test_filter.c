#include "format/filter.h"
#include "support/check.h"
#include "support/formats.h"

static Error *const err = &(Error){0};
static Arena *arena;
static const Schema *schema;

static const char COLUMNS[] = "id int; name string; score double; price decimal(5, 2); date date; "
                              "at timestamptz; ok boolean; raw binary; größe float";

// The cases below name these rows by number.
static const char *const ROWS[][9] = {
    {"1", "east", "-0.0", "1.50", "2024-01-30", "2024-01-30T23:59:59.999999", "true", "00", "0.1"},
    {"2", "east_2", "2.5", "-3.00", "2024-01-31", "2024-01-31T00:00:00", "false", "00ff", "0.2"},
    {"3", "it's", "NaN", "999.99", "2024-02-01", "2024-01-31T09:30:00", "true", "ff", "Infinity"},
    {NULL},
};

static const char *rows_matching(const char *text) {
    const Filter *filter = NULL;
    ASSERT_OK(filter_parse(arena, schema, text, &filter, err));
    char *found = ARENA_NEW(arena, char, G_N_ELEMENTS(ROWS) + 1);
    Value *values = ARENA_NEW(arena, Value, filter->column_count);
    for (size_t row = 0, count = 0; row < G_N_ELEMENTS(ROWS); row++) {
        for (size_t i = 0; i < filter->column_count; i++)
            values[i] =
                value_of(arena, &filter->columns[i]->field->type, ROWS[row][filter->field_ids[i] - 1]);
        if (filter_matches(filter, values))
            found[count++] = (char)('1' + row);
    }
    return found;
}

typedef struct {
    const char *text, *expected;
} Case;

static void check_rows(const Case *cases, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows_matching(cases[i].text), cases[i].expected) != 0)
            g_error("%.80s gives rows '%s', not '%s'", cases[i].text, rows_matching(cases[i].text),
                    cases[i].expected);
}

#define CHECK_ROWS(...) check_rows((Case[]){__VA_ARGS__}, sizeof((Case[]){__VA_ARGS__}) / sizeof(Case))

static void test_every_operator(void) {
    CHECK_ROWS({"id = 2", "2"}, {"id == 2", "2"}, {"id != 2", "13"}, {"id <> 2", "13"}, {"id < 2", "1"},
               {"id <= 2", "12"}, {"id > 2", "3"}, {"id >= 2", "23"}, {"2 < id", "3"}, {"2 >= id", "12"},
               {"id in (3, 1, 3)", "13"}, {"id not in (3, 1)", "2"}, {"id between 2 and 3", "23"},
               {"id between 3 and 2", ""}, {"id not between 2 and 3", "1"}, {"id is null", "4"},
               {"id is not null", "123"}, {"name like 'east%'", "12"}, {"name like 'east'", "1"},
               {"name like 'east\\_%'", "2"}, {"name not like 'e%'", "3"}, {"name like '%'", "123"},
               {"ok", "13"}, {"not ok", "2"}, {"ok = FALSE", "2"}, {"ok is not true", "24"}, {"true", "1234"},
               {"not true or id = 1", "1"}, {"raw >= X'00FF'", "23"}, {"raw = 0xff", "3"});
}

static void test_precedence_and_three_truth_values(void) {
    CHECK_ROWS({"id = 1 or id = 2 and ok", "1"}, {"(id = 2 or id = 3) and ok", "3"},
               {"not id = 1 and ok", "3"}, {"not (id = 1 and ok)", "23"}, {"not (id = 1 or id = 2)", "3"},
               {"not not id = 1", "1"}, {"id = 1 or not id = 1", "123"}, {"not (id is null)", "123"},
               {"not (id = 1 and id is not null)", "234"}, {"id between 1 and 2 and ok", "1"});
}

static void test_nan_is_greatest_and_zeros_are_equal(void) {
    CHECK_ROWS({"score = 0", "1"}, {"score < 0", ""}, {"score >= 0", "123"}, {"score > -0.0", "23"},
               {"score > 1e999", "3"}, {"score is nan", "3"}, {"score is not nan", "124"},
               {"score = 'NaN'", "3"}, {"score != 2.5", "13"}, {"score > -inf", "123"}, {"größe = 0.1", "1"},
               {"größe < 1e39", "12"});
}

static void test_literals_that_the_type_cannot_hold_keep_their_place(void) {
    CHECK_ROWS({"id > 1.5", "23"}, {"id >= 1.5", "23"}, {"id < 1.5", "1"}, {"id = 1.5", ""},
               {"id != 1.5", "123"}, {"id < 99999999999", "123"}, {"id > -1e30", "123"},
               {"id = 4294967297", ""}, {"price > 1.499", "13"}, {"price <= -3.001", ""},
               {"price < 1000", "123"}, {"date >= '2024-01-31 00:00:01'", "3"},
               {"date < '2024-01-31 12:00'", "12"});
}

static void test_text_as_people_type_it(void) {
    CHECK_ROWS({"ID=2 AnD Name<>'x'", "2"}, {"GRÖSSE > 0.15", "23"}, {"\"id\" = 2", "2"}, {"`ID` = '2'", "2"},
               {"name = \"east\"", "1"}, {"\"east\" = name", "1"}, {"name = 'it''s'", "3"},
               {"name = 'East'", ""}, {"name = \u2018east\u2019", "1"}, {"\ufeff id\u00a0=\t2\r\n", "2"},
               {"WHERE id = 2;", "2"}, {"id>1&&id<3||!ok", "2"}, {"id>-1", "123"}, {"price < \u22122.5", "2"},
               {"date = date '2024-01-31'", "2"}, {"date = 2024-01-31", "2"}, {"date = '2024/1/31'", "2"},
               {"at >= '2024-01-31'", "23"}, {"at = DATE'2024-01-31'", "2"},
               {"at = timestamp '2024-01-31 10:30:00+01:00'", "3"}, {"at = 2024-01-31T09:30Z", "3"});
}

static void test_mistakes_are_named_and_placed(void) {
    static const Case CASES[] = {
        {" ", "is empty"},
        {"id = 1 and nmae = 'x'",
         "character 12 (nmae = 'x'): there is no column 'nmae'. Did you mean 'name'?"},
        {"at_day = '2024-01-31'", "the column that they come from, 'at'"},
        {"id =", "at its end: expected a value"},
        {"id", "expected =, !="},
        {"id = 1 2", "character 8 (2): expected AND, OR"},
        {"(id = 1", "expected AND, OR or ')'"},
        {"id in ()", "expected a value"},
        {"id in (1 2)", "expected ',' or ')'"},
        {"id not null", "expected IN, BETWEEN or LIKE"},
        {"name = 'it's'", "character 12"},
        {"name = 'east", "never closed"},
        {"name = east", "single quotes: 'east'"},
        {"name > 5", "single quotes: '5'"},
        {"name = date '2024-01-31'", "cannot be compared with date"},
        {"id = price", "'price' is a column"},
        {"name = \"name\"", "'name' is a column"},
        {"1 = 1", "expected a column"},
        {"id = null", "IS NULL"},
        {"id not in (1, NULL)", "IS NULL"},
        {"id = 'two'", "column 'id': 'two' is not a valid int"},
        {"id is nan", "has no such value"},
        {"id like '1%'", "LIKE tests text"},
        {"name like '%st'", "only match a prefix"},
        {"name like 'e_st%'", "only match a prefix"},
        {"date = '01/02/2024'", "'2024-01-02' or '2024-02-01'"},
        {"at = date '2024-01-31 09:30'", "too precise"},
        {"year(at) = 2024", "functions are not supported"},
        {"name = '\xff'", "not UTF-8"},
    };
    const Filter *filter = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        ASSERT_FAILS(filter_parse(arena, schema, CASES[i].text, &filter, err), SINTER_INVALID,
                     CASES[i].expected);
}

static const char *repeated(const char *text, size_t count) {
    g_autoptr(GString) out = g_string_new(NULL);
    while (count--)
        g_string_append(out, text);
    return arena_strdup(arena, out->str);
}

static const char *nested(size_t depth) {
    return arena_printf(arena, "%sid = 2%s", repeated("(", depth), repeated(")", depth));
}

static void test_limits(void) {
    CHECK_ROWS({nested(FILTER_MAX_DEPTH), "2"}, {arena_printf(arena, "%sok", repeated("not ", 20001)), "2"},
               {arena_printf(arena, "%sid = 3", repeated("id = 1 or ", 10000)), "13"},
               {arena_printf(arena, "id in (%s2)", repeated("7, ", 10000)), "2"});
    const Filter *filter = NULL;
    ASSERT_FAILS(filter_parse(arena, schema, nested(FILTER_MAX_DEPTH + 1), &filter, err), SINTER_INVALID,
                 "nested more than 100 deep");
    ASSERT_FAILS(filter_parse(arena, schema, repeated("x", FILTER_MAX_BYTES + 1), &filter, err),
                 SINTER_INVALID, "longer than 1048576 bytes");
}

static void test_names_find_the_right_field(void) {
    const char *json = json_from_quotes(
        arena, "{'fields': [{'id': 1, 'name': 'a.b', 'type': 'int'}, {'id': 2, 'name': 'a', 'type':"
               "{'type': 'struct', 'fields': [{'id': 3, 'name': 'b', 'type': 'int'}]}},"
               "{'id': 4, 'name': 'Key', 'type': 'int'}, {'id': 5, 'name': 'KEY', 'type': 'int'},"
               "{'id': 6, 'name': 'tags', 'type': {'type': 'list', 'element-id': 7, 'element': 'int'}},"
               "{'id': 8, 'name': 'where', 'type': 'int'}, {'id': 9, 'name': 'v', 'type': 'variant'}]}");
    Schema odd;
    ASSERT_OK(schema_parse(arena, json, &odd, err));
    const Filter *filter = NULL;
    ASSERT_OK(filter_parse(arena, &odd,
                           "where = 1 or A.B = 1 or `a.b` = 1 or KEY = 1 or \"a\".`b` = 2 or v is null",
                           &filter, err));
    const int32_t expected[] = {8, 3, 1, 5, 9};
    g_assert_cmpmem(filter->field_ids, filter->column_count * sizeof(int32_t), expected, sizeof expected);
    ASSERT_FAILS(filter_parse(arena, &odd, "key = 1", &filter, err), SINTER_INVALID, "'Key' or 'KEY'");
    ASSERT_FAILS(filter_parse(arena, &odd, "a = 1", &filter, err), SINTER_INVALID, "is a struct");
    ASSERT_FAILS(filter_parse(arena, &odd, "tags.element = 1", &filter, err), SINTER_INVALID,
                 "inside a list");
    ASSERT_FAILS(filter_parse(arena, &odd, "v = '00'", &filter, err), SINTER_INVALID, "only IS NULL");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    schema = schema_of(arena, COLUMNS);
    g_test_add_func("/filter/every_operator", test_every_operator);
    g_test_add_func("/filter/precedence_and_three_truth_values", test_precedence_and_three_truth_values);
    g_test_add_func("/filter/nan_is_greatest_and_zeros_are_equal", test_nan_is_greatest_and_zeros_are_equal);
    g_test_add_func("/filter/literals_that_the_type_cannot_hold_keep_their_place",
                    test_literals_that_the_type_cannot_hold_keep_their_place);
    g_test_add_func("/filter/text_as_people_type_it", test_text_as_people_type_it);
    g_test_add_func("/filter/mistakes_are_named_and_placed", test_mistakes_are_named_and_placed);
    g_test_add_func("/filter/limits", test_limits);
    g_test_add_func("/filter/names_find_the_right_field", test_names_find_the_right_field);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
