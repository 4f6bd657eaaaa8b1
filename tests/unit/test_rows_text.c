// Rows as a table, CSV and JSON.
#include "support/check.h"
#include "table/rows_text.h"

#include <math.h>

#define NONE                                                                                                 \
    { .value.is_null = true }
#define INTEGER(n)                                                                                           \
    { .value.integer = (n) }
#define TEXT(literal)                                                                                        \
    {                                                                                                        \
        .value.bytes = {(const uint8_t *)(literal), sizeof(literal) - 1 }                                    \
    }
#define NESTED(...)                                                                                          \
    {                                                                                                        \
        .children = (const Cell[]){__VA_ARGS__},                                                             \
        .child_count = sizeof((const Cell[]){__VA_ARGS__}) / sizeof(Cell)                                    \
    }

static Error error, *const err = &error;

static const char FLAT[] = "{'id': 1, 'name': 'n', 'required': false, 'type': 'long'},"
                           "{'id': 2, 'name': 'text', 'required': false, 'type': 'string'}";

// `fields` is JSON with single quotes.
static const Schema *schema_of(Arena *arena, const char *fields) {
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    char *text = arena_printf(arena, "{'type': 'struct', 'fields': [%s]}", fields);
    ASSERT_OK(schema_parse(arena, g_strdelimit(text, "'", '"'), schema, err));
    return schema;
}

static Status collect(void *text, Str bytes, G_GNUC_UNUSED Error *failure) {
    g_string_append_len(text, (const char *)bytes.data, (gssize)bytes.size);
    return SINTER_OK;
}

// Returns whether the printer saw a formula go out.
static bool assert_prints(const char *fields, TextFormat format, const Cell *cells, size_t cell_count,
                          const char *expected) {
    g_autoptr(Arena) arena = arena_new();
    const Schema *schema = schema_of(arena, fields);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(RowPrinter) printer = row_printer_new(schema, format, collect, text);
    for (size_t i = 0; i < cell_count; i += schema->root.field_count)
        ASSERT_OK(row_printer_add(printer, &cells[i], err));
    ASSERT_OK(row_printer_finish(printer, err));
    g_assert_cmpstr(text->str, ==, expected);
    return row_printer_wrote_formula(printer);
}

static void test_csv_tells_null_from_empty_and_quotes_what_it_must(void) {
    const Cell cells[] = {INTEGER(-1), NONE, NONE, TEXT(""), INTEGER(3), TEXT("a,\"b\"\r\nc")};
    g_assert_false(assert_prints(FLAT, TEXT_CSV, cells, G_N_ELEMENTS(cells),
                                 "n,text\n-1,\n,\"\"\n3,\"a,\"\"b\"\"\r\nc\"\n"));
}

static void test_only_the_spreadsheet_format_defuses_formulas(void) {
    const Cell cells[] = {INTEGER(-1), TEXT("=SUM(1,2)"), INTEGER(2), TEXT("@home"), INTEGER(3), TEXT("-")};
    g_assert_true(assert_prints(FLAT, TEXT_CSV, cells, G_N_ELEMENTS(cells),
                                "n,text\n-1,\"=SUM(1,2)\"\n2,@home\n3,-\n"));
    g_assert_false(assert_prints(FLAT, TEXT_SPREADSHEET, cells, G_N_ELEMENTS(cells),
                                 "\ufeffn,text\n-1,\"'=SUM(1,2)\"\n2,'@home\n3,-\n"));
}

static void test_a_table_lines_up_and_cannot_drive_a_terminal(void) {
    const Cell cells[] = {INTEGER(7), TEXT("\x1b[2J\n"), NONE, TEXT("日本"), INTEGER(12345), NONE};
    assert_prints(FLAT, TEXT_TABLE, cells, G_N_ELEMENTS(cells),
                  "    n  text\n"
                  "-----  ---------\n"
                  "    7  \\x1b[2J\\n\n"
                  " NULL  日本\n"
                  "12345  NULL\n");
}

static void test_json_is_valid_whatever_the_bytes(void) {
    const Cell cells[] = {INTEGER(INT64_MAX), TEXT("\"\\\0\xff\u2028é\xc3"), NONE, NONE};
    assert_prints(FLAT, TEXT_JSONL, cells, 2,
                  "{\"n\":9223372036854775807,\"text\":\"\\\"\\\\\\u0000\ufffd\\u2028é\ufffd\"}\n");
    assert_prints(FLAT, TEXT_JSON, cells + 2, 2, "[\n{\"n\":null,\"text\":null}\n]\n");
}

static void test_no_rows_is_still_a_document(void) {
    assert_prints(FLAT, TEXT_JSON, NULL, 0, "[]\n");
    assert_prints(FLAT, TEXT_JSONL, NULL, 0, "");
    assert_prints(FLAT, TEXT_CSV, NULL, 0, "n,text\n");
    assert_prints(FLAT, TEXT_TABLE, NULL, 0, "n  text\n-  ----\n");
}

static void test_nested_values_are_json(void) {
    const char *fields =
        "{'id': 1, 'name': 'l', 'required': false, 'type':"
        " {'type': 'list', 'element-id': 3, 'element-required': false, 'element': 'double'}},"
        "{'id': 2, 'name': 'm', 'required': false, 'type': {'type': 'map', 'key-id': 4, 'key': 'date',"
        " 'value-id': 5, 'value-required': false, 'value': 'decimal(9, 2)'}}";
    const Cell cells[] = {NESTED({.value.real = 0.5}, NONE, {.value.real = NAN}),
                          NESTED(INTEGER(1), {.value.unscaled = -150}),
                          {.child_count = 0},
                          NONE};
    assert_prints(fields, TEXT_JSONL, cells, 4,
                  "{\"l\":[0.5,null,\"NaN\"],\"m\":{\"1970-01-02\":\"-1.50\"}}\n{\"l\":[],\"m\":null}\n");
    assert_prints(fields, TEXT_CSV, cells, 4,
                  "l,m\n\"[0.5,null,\"\"NaN\"\"]\",\"{\"\"1970-01-02\"\":\"\"-1.50\"\"}\"\n[],\n");
}

static void test_a_map_with_nested_keys_is_a_list_of_entries(void) {
    const char *fields =
        "{'id': 1, 'name': 'm', 'required': true, 'type': {'type': 'map', 'key-id': 2, 'key':"
        " {'type': 'list', 'element-id': 4, 'element-required': true, 'element': 'int'},"
        " 'value-id': 3, 'value-required': true, 'value': 'binary'}}";
    const Cell cells[] = {NESTED(NESTED(INTEGER(1)), TEXT("\x00\xfe"))};
    assert_prints(fields, TEXT_JSONL, cells, 1, "{\"m\":[{\"key\":[1],\"value\":\"00fe\"}]}\n");
}

static Status refuse(G_GNUC_UNUSED void *user, G_GNUC_UNUSED Str bytes, Error *failure) {
    return FAIL(failure, SINTER_IO, "the disk is full");
}

static void test_rows_stream_and_a_failed_write_stops_them(void) {
    g_autoptr(Arena) arena = arena_new();
    const Cell row[] = {INTEGER(1), TEXT("some text")};
    for (TextFormat format = TEXT_TABLE; format <= TEXT_JSON; format++) {
        g_autoptr(RowPrinter) printer = row_printer_new(schema_of(arena, FLAT), format, refuse, NULL);
        Status status = SINTER_OK;
        for (int i = 0; i < 100000 && status == SINTER_OK; i++)
            status = row_printer_add(printer, row, err);
        ASSERT_FAILS(status, SINTER_IO, "the disk is full");
    }
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/rows-text/csv", test_csv_tells_null_from_empty_and_quotes_what_it_must);
    g_test_add_func("/rows-text/formulas", test_only_the_spreadsheet_format_defuses_formulas);
    g_test_add_func("/rows-text/table", test_a_table_lines_up_and_cannot_drive_a_terminal);
    g_test_add_func("/rows-text/json", test_json_is_valid_whatever_the_bytes);
    g_test_add_func("/rows-text/no-rows", test_no_rows_is_still_a_document);
    g_test_add_func("/rows-text/nested", test_nested_values_are_json);
    g_test_add_func("/rows-text/nested-keys", test_a_map_with_nested_keys_is_a_list_of_entries);
    g_test_add_func("/rows-text/failed-write", test_rows_stream_and_a_failed_write_stops_them);
    return g_test_run();
}
