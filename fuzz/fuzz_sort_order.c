// Whatever parses as a sort order can be sorted by, and its text parses to the same order.
#include "format/sort_order.h"
#include "support/formats.h"

static const char SCHEMA[] =
    "{'type': 'struct', 'fields': [{'id': 1, 'name': 'id', 'required': false, 'type': 'long'},"
    "{'id': 2, 'name': 'day', 'required': false, 'type': 'timestamp'},"
    "{'id': 3, 'name': 'a b', 'required': false, 'type': 'string'},"
    "{'id': 4, 'name': 'desc', 'required': false, 'type': 'double'},"
    "{'id': 5, 'name': 's', 'required': false, 'type': {'type': 'struct', 'fields': ["
    "{'id': 6, 'name': 'x', 'required': false, 'type': 'int'}]}},"
    "{'id': 7, 'name': 's.x', 'required': false, 'type': 'int'},"
    "{'id': 8, 'name': 'l', 'required': false, 'type': {'type': 'list', 'element-id': 9, "
    "'element-required': false, 'element': 'int'}}]}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    Schema schema;
    SortOrder order, again;
    Error err;
    g_assert_true(schema_parse(arena, json_from_quotes(arena, SCHEMA), &schema, &err) == SINTER_OK);
    const char *typed = arena_text(arena, (Str){data, size});
    if (partition_terms_parse(arena, &schema, typed, &order, &err) == SINTER_OK)
        g_assert_true(order.field_count > 0);
    Status status = sort_order_parse(arena, &schema, typed, &order, &err);
    if (status != SINTER_OK) {
        g_assert_true(status == SINTER_INVALID);
        return 0;
    }
    g_assert_true(order.field_count > 0 && sort_order_check(&order, &schema, &err) == SINTER_OK);
    const char *text = sort_order_text(arena, &schema, &order);
    g_assert_true(sort_order_parse(arena, &schema, text, &again, &err) == SINTER_OK);
    g_assert_true(sort_order_fingerprint(&order) == sort_order_fingerprint(&again));
    return 0;
}
