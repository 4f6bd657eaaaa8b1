// Sort orders as people type them and as tables record them.
#include "format/sort_order.h"
#include "support/check.h"
#include "support/formats.h"

static Error error, *const err = &error;

static const char METADATA[] =
    "{'format-version': 2, 'table-uuid': '9c12d441-03fe-4693-9a96-a0705ddf69c1', 'location': '/t',"
    "'last-sequence-number': 0, 'last-updated-ms': 1, 'last-column-id': 10, 'current-schema-id': 0,"
    "'default-spec-id': 0, 'partition-specs': [{'spec-id': 0, 'fields': []}], 'last-partition-id': 999,"
    "'schemas': [{'type': 'struct', 'schema-id': 0, 'fields': ["
    "{'id': 1, 'name': 'id', 'required': true, 'type': 'long'},"
    "{'id': 2, 'name': 'day', 'required': false, 'type': 'timestamp'},"
    "{'id': 3, 'name': 'First Name', 'required': false, 'type': 'string'},"
    "{'id': 4, 'name': 'desc', 'required': false, 'type': 'double'},"
    "{'id': 5, 'name': 's', 'required': false, 'type': {'type': 'struct', 'fields': ["
    "{'id': 6, 'name': 'x', 'required': true, 'type': 'int'}]}},"
    "{'id': 7, 'name': 's.x', 'required': false, 'type': 'int'},"
    "{'id': 8, 'name': 'tags', 'required': false, 'type': {'type': 'list', 'element-id': 9,"
    "'element-required': false, 'element': 'int'}},"
    "{'id': 10, 'name': '2nd', 'required': false, 'type': 'int'}]}],"
    "'default-sort-order-id': 3, 'sort-orders': [{'order-id': 0, 'fields': []},"
    "{'order-id': 1, 'fields': [{'source-id': 1, 'transform': 'identity', 'direction': 'asc',"
    "'null-order': 'nulls-last'}]},"
    "{'order-id': 2, 'fields': [{'source-id': 6, 'transform': 'identity', 'direction': 'asc',"
    "'null-order': 'nulls-last'}]},"
    "{'order-id': 3, 'fields': [{'source-id': 2, 'transform': 'day', 'direction': 'desc',"
    "'null-order': 'nulls-first'}, {'source-id': 1, 'transform': 'bucket[4]', 'direction': 'asc',"
    "'null-order': 'nulls-first'}]}]}";

static Arena *arena;
static Metadata *metadata;

static SortOrder parsed(const char *text) {
    SortOrder order;
    ASSERT_OK(sort_order_parse(arena, metadata->schema, text, &order, err));
    return order;
}

static void test_spellings(void) {
    static const char *const CASES[][2] = {
        {"id,day", "id, day"},
        {" ID Asc ,\n\tDAY  DESC\r\n", "id, day desc"},
        {"day ascending nulls last, desc desc NULLS_FIRST,", "day nulls last, desc desc nulls first"},
        {"day DESC nulls-last", "day desc"},
        {"\"first name\", `s`.`x` desc, \"s.x\", 2nd", "\"First Name\", s.x desc, \"s.x\", \"2nd\""},
        {"\u201cFirst Name\u201d,\u00a0'id'", "\"First Name\", id"},
        {"Bucket(016, id), bucket(s.x,4), truncate[2](`First Name`)",
         "bucket(16, id), bucket(4, s.x), truncate(2, \"First Name\")"},
        {"years(day), month (day), date(day), HOURS(day) desc, identity(day)",
         "year(day), month(day), day(day), hour(day) desc, day"},
        {"ORDER BY id, day;", "id, day"},
        {"(id, day)", "id, day"},
        {"['id', 'day']", "id, day"},
        {"ZORDER(id,day)", "zorder(id, day)"},
        {"z-order (id, day(day))", "zorder(id, day(day))"},
        {"zorder by (id, day)", "zorder(id, day)"},
        {"hilbert(id, day desc)", "hilbert(id, day desc)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        SortOrder order = parsed(CASES[i][0]);
        g_assert_cmpstr(sort_order_text(arena, metadata->schema, &order), ==, CASES[i][1]);
    }
    SortOrder order = parsed("s.x, \"s.x\" desc");
    g_assert_true(order.fields[0].source_id == 6 && order.fields[0].nulls_first);
    g_assert_true(order.fields[1].source_id == 7 && !order.fields[1].nulls_first);
}

static void test_mistakes_are_named(void) {
    static const char *const CASES[][2] = {
        {"id, dya", "character 5 (dya): there is no column 'dya'. Did you mean 'day'?"},
        {"id decs", "Did you mean 'desc'?"},
        {"id day", "a comma between"},
        {"id asc nulls last asc", "one direction"},
        {"id nulls", "FIRST or LAST"},
        {"-id", "write DESC"},
        {"id,,day", "expected a column"},
        {"\"id, day\"", "around one name"},
        {"first-name", "double quotes"},
        {"dya-x", "Did you mean 'day'? Put a name"},
        {"\"id", "never closed"},
        {"id, ID desc", "given twice"},
        {"s", "one of its fields"},
        {"tags.element", "inside a list"},
        {"day(id)", "day does not apply to 'id', which is of type long"},
        {"buckt(4, id)", "Did you mean 'bucket'?"},
        {"lower(id)", "There are bucket"},
        {"bucket(id)", "a number and a column"},
        {"bucket(0, id)", "from 1"},
        {"bucket(4294967297, id)", "from 1"},
        {"day, zorder(id, s.x)", "all the keys"},
        {"zorder(id, s.x), day", "all the keys"},
        {"zorder(id", "at its end"},
        {"\xff", "UTF-8"},
    };
    SortOrder order;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        ASSERT_FAILS(sort_order_parse(arena, metadata->schema, CASES[i][0], &order, err), SINTER_INVALID,
                     CASES[i][1]);
    g_autoptr(GString) many = g_string_new("zorder(id");
    for (int i = 1; i <= CURVE_MOST_FIELDS; i++)
        g_string_append_printf(many, ", bucket(%d, id)", i);
    ASSERT_FAILS(sort_order_parse(arena, metadata->schema, many->str, &order, err), SINTER_INVALID,
                 "at most 16");
}

static void test_the_tables_orders_are_recognised(void) {
    static const struct {
        const char *text;
        int32_t id;
    } CASES[] = {
        {"day(day) desc nulls first, bucket(4, id)", 3},
        {"day(day) desc, bucket(4, id)", 0},
        {"day(day) desc nulls first, bucket(5, id)", 0},
        {"day(day) desc nulls first", 0},
        {"zorder(day(day) desc nulls first, bucket(4, id))", 0},
        {"id", 1}, // it is never null
        {"id desc", 0},
        {"s.x", 0}, // null when `s` is
        {"s.x nulls last", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        g_assert_cmpint(sort_order_match(arena, metadata, parsed(CASES[i].text)).id, ==, CASES[i].id);
    SortOrder declared = sort_order_declared(arena, metadata);
    g_assert_cmpstr(sort_order_text(arena, metadata->schema, &declared), ==, CASES[0].text);
}

// Files' names hold it, so a change would have every sorted table sorted again.
static void test_the_fingerprint_is_stable(void) {
    SortOrder order = parsed("zorder(day desc, bucket(4, id))");
    g_assert_cmphex(sort_order_fingerprint(&order), ==, 0x0f7c9a0f);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_autoptr(Budget) budget = budget_new(1 << 24);
    g_autoptr(Arena) owned = arena = arena_new();
    g_auto(Buffer) text = {.budget = budget};
    ASSERT_OK(buffer_append(&text, json_from_quotes(owned, METADATA), strlen(METADATA), err));
    ASSERT_OK(metadata_parse("v1.metadata.json", &text, &metadata, err));
    g_test_add_func("/sort-order/spellings", test_spellings);
    g_test_add_func("/sort-order/mistakes", test_mistakes_are_named);
    g_test_add_func("/sort-order/match", test_the_tables_orders_are_recognised);
    g_test_add_func("/sort-order/fingerprint", test_the_fingerprint_is_stable);
    int status = g_test_run();
    metadata_free(metadata);
    return status;
}
