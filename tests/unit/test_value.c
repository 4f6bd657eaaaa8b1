#include "format/calendar.h"
#include "support/check.h"
#include "support/formats.h"

#include <math.h>

static Error *const err = &(Error){0};
static Arena *arena;

typedef struct {
    const char *type, *text, *expected;
} Case;

static const char *hex_of(Str bytes) {
    Type binary = type_of(TYPE_BINARY);
    return text_of(arena, &binary, &(Value){.bytes = bytes});
}

static void check_round_trips(const Type *type, Value value) {
    Value back = value_of(arena, type, text_of(arena, type, &value));
    if (value_compare(type, &value, &back) != 0)
        g_error("the %s %s does not read back", type->name, text_of(arena, type, &value));
    g_assert_true(value_from_bytes(type, bytes_of(arena, type, value), &back));
    g_assert_cmpint(value_compare(type, &value, &back), ==, 0);
    json_auto_t *json = value_to_json(type, &value);
    ASSERT_OK(value_from_json(arena, type, json, &back, err));
    g_assert_cmpint(value_compare(type, &value, &back), ==, 0);
    g_assert_cmpuint(value_hash(type, &value, 7), ==, value_hash(type, &back, 7));
}

static void test_text_and_binary_forms(void) {
    static const Case CASES[] = {
        {"boolean", "true", "01"},
        {"int", "-2", "feffffff"},
        {"long", "-9223372036854775808", "0000000000000080"},
        {"float", "1.0", "0000803f"},
        {"double", "-0.0", "0000000000000080"},
        {"double", "-Infinity", "000000000000f0ff"},
        {"double", "5e-324", "0100000000000000"},
        {"decimal(9, 2)", "14.20", "058c"},
        {"decimal(9, 2)", "1.28", "0080"},
        {"decimal(9, 2)", "-1.28", "80"},
        {"decimal(9, 4)", "0.0000", "00"},
        {"decimal(38, 0)", "99999999999999999999999999999999999999", "4b3b4ca85a86c47a098a223fffffffff"},
        {"date", "1969-12-31", "ffffffff"},
        {"time", "00:00:01.000001", "41420f0000000000"},
        {"timestamp", "1969-12-31T23:59:59.999999", "ffffffffffffffff"},
        {"timestamptz_ns", "1970-01-01T00:00:00.000000002+00:00", "0200000000000000"},
        {"string", " é", "20c3a9"},
        {"string", "", ""},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09677c4bbda4793f349cb785e7"},
        {"fixed[2]", "00ff", "00ff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i].type);
        Value value = value_of(arena, &type, CASES[i].text);
        g_assert_cmpstr(text_of(arena, &type, &value), ==, CASES[i].text);
        g_assert_cmpstr(hex_of(bytes_of(arena, &type, value)), ==, CASES[i].expected);
        check_round_trips(&type, value);
    }
}

static Value value_from_bits(const Type *type, uint64_t bits) {
    ValueScratch scratch;
    store_u64(scratch.bytes, bits);
    bool is_narrow = type->kind == TYPE_INT || type->kind == TYPE_DATE || type->kind == TYPE_FLOAT;
    Value value;
    g_assert_true(value_from_bytes(type, (Str){scratch.bytes, is_narrow ? 4 : 8}, &value));
    return value;
}

static void test_random_values_survive_every_form(void) {
    static const char *const TYPES[] = {"int",  "long",        "float",        "double",
                                        "date", "timestamptz", "timestamp_ns", "decimal(20, 7)"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 16000; i++, arena_reset(arena)) {
        Type type = type_named(arena, TYPES[i % G_N_ELEMENTS(TYPES)]);
        Value value = value_from_bits(&type, (uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
        check_round_trips(&type, value);
        if (value_member(&type) != VALUE_REAL)
            continue;
        // Random bits are seldom of everyday size, which is printed another way.
        double real = ldexp(g_rand_double(random), g_rand_int_range(random, -16, 56));
        check_round_trips(&type, (Value){.real = type.kind == TYPE_FLOAT ? (float)real : real});
    }
}

static void test_other_spellings(void) {
    static const Case CASES[] = {
        {"boolean", " TRUE ", "true"},
        {"int", "+007", "7"},
        {"long", "1.5e3", "1500"},
        {"decimal(5, 2)", ".5", "0.50"},
        {"float", "0.1", "0.1"},
        {"double", "1E22", "1e+22"},
        {"double", "-INF", "-Infinity"},
        {"double", "nan", "NaN"},
        {"date", "2024/2/29", "2024-02-29"},
        {"date", "2024-02-29 00:00:00", "2024-02-29"},
        {"date", "2024.01.31", "2024-01-31"},
        {"date", "20240131", "2024-01-31"},
        {"date", "31 Jan 2024", "2024-01-31"},
        {"date", "3-SEPT-2024", "2024-09-03"},
        {"timestamp", "February 3, 2024 9:05 pm", "2024-02-03T21:05:00"},
        {"time", "12:30AM", "00:30:00"},
        {"int", "\u22125", "-5"},
        {"time", "9:30", "09:30:00"},
        {"timestamp", "2024-01-31", "2024-01-31T00:00:00"},
        {"timestamp", "2024-01-31t09:30:00.25z", "2024-01-31T09:30:00.250000"},
        {"timestamptz", "2024-01-31 09:30 +0530", "2024-01-31T04:00:00+00:00"},
        {"timestamptz", "2024-01-31 23:30:00-08", "2024-02-01T07:30:00+00:00"},
        {"timestamptz", "2024-01-31  09:30:00 UTC", "2024-01-31T09:30:00+00:00"},
        {"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"binary", "0xAB", "ab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i].type);
        Value value = value_of(arena, &type, CASES[i].text);
        g_assert_cmpstr(text_of(arena, &type, &value), ==, CASES[i].expected);
    }
}

static void test_bad_text_is_refused_with_the_cause(void) {
    static const Case CASES[] = {
        {"int", "2147483648", "out of range"},
        {"long", "1e999999999", "out of range"},
        {"long", "1.5", "too precise"},
        {"long", "1,000", "not a valid long"},
        {"long", "", "not a valid long"},
        {"float", "1e39", "out of range"},
        {"decimal(3, 2)", "10", "out of range"},
        {"decimal(3, 2)", "0.001", "too precise"},
        {"date", "2023-02-29", "not a valid date"},
        {"date", "2024-13-01", "not a valid date"},
        {"date", "01/02/2024", "ambiguous"},
        {"date", "31 Jan 24", "not a valid date"},
        {"date", "30 Feb 2024", "not a valid date"},
        {"timestamp", "1706693400", "not a valid timestamp"},
        {"time", "13:00 pm", "not a valid time"},
        {"time", "24:00", "not a valid time"},
        {"timestamp", "2024-01-31-09", "not a valid timestamp"},
        {"timestamp", "2024-01-31 09:30 CET", "offset"},
        {"timestamp", "2024-01-31T00:00:00.0000001", "too precise"},
        {"timestamp_ns", "2300-01-01", "out of range"},
        {"uuid", "f79c3e09", "32 hexadecimal digits"},
        {"fixed[2]", "abc", "not a valid fixed[2]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i].type);
        ASSERT_FAILS(value_parse(arena, &type, CASES[i].text, &(Value){0}, err), SINTER_INVALID,
                     CASES[i].expected);
    }
}

static void check_ascending(const char *type_name, const char *const *texts) {
    Type type = type_named(arena, type_name);
    Value before = {.is_null = true};
    for (; *texts; texts++) {
        Value value = value_of(arena, &type, *texts);
        g_assert_cmpint(value_compare(&type, &before, &value), <, 0);
        g_assert_cmpint(value_compare(&type, &value, &before), >, 0);
        before = value;
    }
}

static void test_order(void) {
    check_ascending("double", (const char *[]){"-inf", "-1", "-0.0", "0.0", "5e-324", "inf", "nan", NULL});
    check_ascending("string", (const char *[]){"", "Z", "a", "ab", "é", "\uffff", "\U00010000", NULL});
    check_ascending("decimal(38, 0)", (const char *[]){"-1e30", "-1", "1e19", "1e30", NULL});
    Type type = type_of(TYPE_DOUBLE);
    Value quiet = {.real = NAN}, odd = value_from_bits(&type, UINT64_MAX);
    g_assert_cmpint(value_compare(&type, &quiet, &odd), ==, 0);
    g_assert_cmpuint(value_hash(&type, &quiet, 0), ==, value_hash(&type, &odd, 0));
}

static void test_bytes_of_the_wrong_size_are_no_value(void) {
    static const Case CASES[] = {{"int", "0000000000000000"},
                                 {"long", "000000"},
                                 {"float", "0000000000000000"},
                                 {"time", "00000000"},
                                 {"uuid", "00"},
                                 {"boolean", ""},
                                 {"decimal(9, 2)", ""},
                                 {"decimal(9, 2)", "0100000000000000000000000000000000"},
                                 {"timestamp_ns", "ffffff7f"}};
    Type binary = type_of(TYPE_BINARY);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Type type = type_named(arena, CASES[i].type);
        g_assert_false(value_from_bytes(&type, value_of(arena, &binary, CASES[i].text).bytes, &(Value){0}));
    }
}

static void test_the_calendar_agrees_with_glib(void) {
    enum { EPOCH_JULIAN_DAY = 719163 };
    for (guint32 day = 1; day < 3000000; day += 37) {
        GDate date = {0};
        g_date_set_julian(&date, day);
        CivilDate civil = calendar_date((int64_t)day - EPOCH_JULIAN_DAY);
        g_assert_true(civil.year == g_date_get_year(&date) && civil.month == (int)g_date_get_month(&date) &&
                      civil.day == g_date_get_day(&date));
        g_assert_cmpint(calendar_days(civil), ==, (int64_t)day - EPOCH_JULIAN_DAY);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    arena = arena_new();
    g_test_add_func("/value/text_and_binary_forms", test_text_and_binary_forms);
    g_test_add_func("/value/random_values_survive_every_form", test_random_values_survive_every_form);
    g_test_add_func("/value/other_spellings", test_other_spellings);
    g_test_add_func("/value/bad_text_is_refused_with_the_cause", test_bad_text_is_refused_with_the_cause);
    g_test_add_func("/value/order", test_order);
    g_test_add_func("/value/bytes_of_the_wrong_size_are_no_value", test_bytes_of_the_wrong_size_are_no_value);
    g_test_add_func("/value/the_calendar_agrees_with_glib", test_the_calendar_agrees_with_glib);
    int status = g_test_run();
    arena_free(arena);
    return status;
}
