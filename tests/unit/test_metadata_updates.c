// What a client of the REST catalog can do to a table or a view, and what it cannot.
#include "base/json.h"
#include "format/view_metadata.h"
#include "support/check.h"

static Error error, *const err = &error;
static Budget *budget;
static Arena *arena;

// JSON is spelled with single quotes here.
#define UPDATE(action, members) "{'action': '" action "', " members "},"
#define FIELD(id, name, type) "{'id': " #id ", 'name': '" name "', 'required': false, 'type': '" type "'}"
#define COLUMNS FIELD(1, "a", "long") "," FIELD(2, "d", "decimal(9,2)")
#define SCHEMA(fields)                                                                                       \
    UPDATE("add-schema", "'schema': {'schema-id': 7, 'type': 'struct', 'fields': [" fields "]}")
#define NEW_SCHEMA(fields) SCHEMA(fields) UPDATE("set-current-schema", "'schema-id': -1")
#define TERM(source, transform, name)                                                                        \
    "{'source-id': " #source ", 'transform': '" transform "', 'name': '" name "'}"
#define NEW_SPEC(id, fields)                                                                                 \
    UPDATE("add-spec", "'spec': {'spec-id': " #id ", 'fields': [" fields "]}")                               \
    UPDATE("set-default-spec", "'spec-id': -1")
#define NEW_ORDER(source, direction)                                                                         \
    UPDATE("add-sort-order",                                                                                 \
           "'sort-order': {'order-id': 1, 'fields': [{'source-id': " #source                                 \
           ", 'transform': 'identity', 'direction': '" direction "', 'null-order': 'nulls-last'}]}")         \
    UPDATE("set-default-sort-order", "'sort-order-id': -1")
#define SNAPSHOT(id, more)                                                                                   \
    UPDATE("add-snapshot",                                                                                   \
           "'snapshot': {'snapshot-id': " #id ", 'timestamp-ms': 50, 'manifest-list': '/m'" more "}")
#define REF(name, type, id, more)                                                                            \
    UPDATE("set-snapshot-ref", "'ref-name': '" name "', 'type': '" type "', 'snapshot-id': " #id more)
#define HEAD(id) SNAPSHOT(id, ", 'sequence-number': " #id) REF("main", "branch", id, "")
#define STATISTICS(path)                                                                                     \
    UPDATE("set-statistics",                                                                                 \
           "'statistics': {'snapshot-id': 1, 'statistics-path': '" path                                      \
           "', 'file-size-in-bytes': 9, 'file-footer-size-in-bytes': 4, 'blob-metadata': []}")
#define VERSION(number) UPDATE("upgrade-format-version", "'format-version': " #number)
#define BIRTH                                                                                                \
    UPDATE("assign-uuid", "'uuid': '9c12d441-03fe-4693-9a96-a0705ddf69c1'")                                  \
    UPDATE("set-location", "'location': '/t'")

static json_t *list_of(const char *items) {
    size_t size = strlen(items) - g_str_has_suffix(items, ",");
    json_t *list =
        json_loads(g_strdelimit(arena_printf(arena, "[%.*s]", (int)size, items), "'", '"'), 0, NULL);
    g_assert_nonnull(list);
    return json_in_arena(arena, list);
}

static void release(void *metadata) {
    metadata_free(metadata);
}

static MUST_USE Status apply(const Metadata *base, const char *requirements, const char *updates,
                             Metadata **out) {
    json_auto_t *before = base ? json_deep_copy(base->tree) : NULL;
    Commit commit = {list_of(requirements), list_of(updates)};
    Status status = metadata_apply(base, &commit, &(ApplyOptions){budget, 100}, out, err);
    g_assert_true(!base || json_equal(before, base->tree));
    if (status == SINTER_OK)
        arena_defer(arena, *out, release);
    return status;
}

static Metadata *after(const Metadata *base, const char *updates) {
    Metadata *next;
    ASSERT_OK(apply(base, "", updates, &next));
    return next;
}

static void assert_member(const json_t *object, const char *key, const char *expected) {
    if (!json_equal(json_object_get(object, key), json_array_get(list_of(expected), 0)))
        g_error("%s is %s", key, json_dumps(json_object_get(object, key), JSON_ENCODE_ANY));
}

static void test_a_new_table_has_all_that_readers_need(void) {
    const Metadata *table = after(NULL, BIRTH SCHEMA(COLUMNS) VERSION(3));
    assert_member(table->tree, "sort-orders", "[{'order-id': 0, 'fields': []}]");
    assert_member(table->tree, "last-partition-id", "999");
    g_assert_cmpint(table->schema->id + table->spec->id + table->next_row_id, ==, 0);
    const Metadata *old = after(NULL, BIRTH VERSION(1) NEW_SCHEMA(COLUMNS) NEW_SPEC(0, TERM(1, "VOID", "p")));
    assert_member(old->tree, "partition-spec",
                  "[{'source-id': 1, 'transform': 'void', 'name': 'p', 'field-id': 1000}]");
    const Metadata *upgraded = after(old, NEW_SCHEMA(FIELD(1, "b", "long")) VERSION(2));
    g_assert_cmpstr(upgraded->schema->root.fields[0].name, ==, "b");
    g_assert_null(json_object_get(upgraded->tree, "schema"));
}

static void test_ids_are_reused_or_assigned(void) {
    const Metadata *first =
        after(NULL, BIRTH NEW_SCHEMA(COLUMNS) NEW_SPEC(0, TERM(1, "bucket[4]", "p")) NEW_ORDER(1, "asc"));
    const Metadata *second =
        after(first, NEW_SCHEMA(COLUMNS "," FIELD(3, "c", "int")) NEW_SPEC(0, TERM(3, "identity", "c"))
                         NEW_ORDER(3, "DESC") SNAPSHOT(1, ", 'sequence-number': 1, 'schema-id': 7"));
    g_assert_cmpint(second->schema->id, ==, 1);
    g_assert_cmpint(second->snapshots.items[0].schema_id, ==, 1);
    g_assert_cmpint(second->spec->id, ==, 1);
    g_assert_cmpint(second->spec->fields[0].field_id, ==, 1001);
    assert_member(second->tree, "default-sort-order-id", "2");
    const PartitionSpec *mixed =
        after(second, NEW_SPEC(2, TERM(1, "bucket[8]", "q") "," TERM(1, "bucket[4]", "p")))->spec;
    g_assert_cmpint(mixed->fields[0].field_id, ==, 1002);
    g_assert_cmpint(mixed->fields[1].field_id, ==, 1000);

    Metadata *third;
    ASSERT_OK(apply(second,
                    "{'type': 'assert-last-assigned-partition-id', 'last-assigned-partition-id': 1001},"
                    "{'type': 'assert-default-sort-order-id', 'default-sort-order-id': 2}",
                    NEW_SCHEMA(COLUMNS) NEW_SPEC(2, TERM(1, "bucket[4]", "p")) NEW_ORDER(1, "asc")
                        UPDATE("remove-schemas", "'schema-ids': [1, 8]")
                            UPDATE("remove-partition-specs", "'spec-ids': [1]"),
                    &third));
    g_assert_cmpuint(third->schemas.count + third->specs.count, ==, 2);
    g_assert_cmpint(third->schema->id + third->spec->id, ==, 0);
    g_assert_cmpint(third->last_column_id, ==, 3);
    assert_member(third->tree, "default-sort-order-id", "1");
    g_assert_cmpint(after(third, NEW_SPEC(2, "") HEAD(2))->spec->id, ==, 2);
}

static void test_the_log_holds_only_what_was_current(void) {
    const Metadata *table =
        after(NULL, BIRTH NEW_SCHEMA(COLUMNS) HEAD(1) STATISTICS("/old") STATISTICS("/new"));
    g_assert_cmpuint(json_array_size(json_object_get(table->tree, "statistics")), ==, 1);
    assert_member(json_array_get(json_object_get(table->tree, "statistics"), 0), "statistics-path", "'/new'");
    table = after(table, HEAD(2) HEAD(3) UPDATE("remove-encryption-key", "'key-id': 'k'"));
    g_assert_cmpuint(table->snapshot_log.count, ==, 2);
    g_assert_cmpint(table->snapshot_log.items[1].snapshot_id, ==, 3);
    table =
        after(table, REF("main", "branch", 2, "") HEAD(4) UPDATE("remove-snapshots", "'snapshot-ids': [2]"));
    g_assert_cmpuint(table->snapshot_log.count, ==, 1);
    // A replacement has no parent, and may have been made long ago.
    table = after(table, SNAPSHOT(5, ", 'sequence-number': 1, 'parent-snapshot-id': null"));
    g_assert_cmpint(table->last_sequence_number, ==, 4);
    g_assert_false(snapshot_mentions(metadata_snapshot(table, 5), "null"));
}

static void test_what_readers_could_not_load_is_refused(void) {
    const Metadata *table = after(NULL, BIRTH NEW_SCHEMA(COLUMNS) NEW_SPEC(0, TERM(1, "bucket[4]", "p"))
                                            NEW_ORDER(2, "asc") HEAD(1));
    const struct {
        const char *updates, *reason;
        Status status;
    } cases[] = {
        {SCHEMA(FIELD(3, "v", "variant")), "not supported until v3"},
        {SCHEMA(FIELD(3, "a", "int") "," FIELD(4, "a", "int")), "full name"},
        {SCHEMA("{'id': 3, 'name': 'n', 'type': 'int', 'initial-default': 1}"), "until v3"},
        {SCHEMA("{'id': 3, 'name': 'n', 'type': 'int', 'write-default': 'x'}"), "write-default"},
        {SCHEMA("{'id': 3, 'name': 'n', 'type': 'int', 'doc': 5}"), "doc"},
        {UPDATE("add-schema", "'schema': {'identifier-field-ids': [1], 'fields': [" COLUMNS "]}"),
         "identifier"},
        {NEW_SCHEMA(FIELD(2, "d", "decimal(9,2)")), "no field 1"},
        {NEW_SCHEMA(FIELD(1, "a", "long")), "sort order 1"},
        {NEW_SCHEMA(COLUMNS "," FIELD(3, "p", "int")), "name of a column"},
        {NEW_SPEC(1, TERM(1, "day", "q")), "does not apply"},
        {NEW_SPEC(1, TERM(1, "bucket[0]", "q")), "malformed"},
        {NEW_SPEC(1, TERM(1, "identity", "q") "," TERM(2, "identity", "q")), "twice"},
        {NEW_SPEC(1, "") NEW_SPEC(1, TERM(2, "identity", "d")) HEAD(2), "took its id", SINTER_CONFLICT},
        {NEW_ORDER(1, "up"), "asc or desc"},
        {UPDATE("remove-schemas", "'schema-ids': [0]"), "current-schema-id"},
        {UPDATE("remove-partition-specs", "'spec-ids': [0]"), "default-spec-id"},
        {SNAPSHOT(-1, ", 'sequence-number': 2"), "no snapshot"},
        {SNAPSHOT(2, ", 'sequence-number': 2, 'summary': {'n': 1}"), "summary"},
        {SNAPSHOT(2, ", 'sequence-number': 2, 'summary': {'operation': 'x'}"), "not an operation"},
        {REF("t", "tag", 1, ", 'min-snapshots-to-keep': 1"), "a tag takes no"},
        {REF("b", "branch", 1, ", 'max-ref-age-ms': 0"), "from 1 to"},
        {UPDATE("set-statistics", "'statistics': {'snapshot-id': 1}"), "statistics-path"},
        {UPDATE("assign-uuid", "'uuid': 'x'"), "not a UUID"},
        {UPDATE("add-encryption-key", "'encryption-key': {}"), "encrypted", SINTER_UNSUPPORTED},
        {VERSION(4), "version 4", SINTER_UNSUPPORTED},
    };
    Metadata *next;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ASSERT_FAILS(apply(table, "", cases[i].updates, &next), cases[i].status ?: SINTER_INVALID,
                     cases[i].reason);
    ASSERT_FAILS(
        apply(table, "{'type': 'assert-default-sort-order-id', 'default-sort-order-id': 0}", "", &next),
        SINTER_CONFLICT, "sort order");
    const Metadata *old = after(NULL, BIRTH VERSION(1) NEW_SCHEMA(COLUMNS));
    ASSERT_FAILS(apply(old, "", HEAD(1), &next), SINTER_INVALID, "no sequence numbers");
    ASSERT_FAILS(apply(old, "",
                       NEW_SPEC(1, "{'source-id': 1, 'transform': 'void', 'name': 'p', 'field-id': 1001}"),
                       &next),
                 SINTER_INVALID, "without gaps");
}

#define QUERY(sql, dialect) "{'type': 'sql', 'sql': '" sql "', 'dialect': '" dialect "'}"
#define NEW_QUERIES(schema, queries)                                                                         \
    UPDATE("add-view-version",                                                                               \
           "'view-version': {'version-id': 1, 'timestamp-ms': 50, 'schema-id': " #schema                     \
           ", 'summary': {}, 'default-namespace': [], 'representations': [" queries "]}")                    \
    UPDATE("set-current-view-version", "'view-version-id': -1")

static MUST_USE Status change_view(const json_t *base, const char *requirements, const char *updates,
                                   json_t **out) {
    json_auto_t *before = json_deep_copy(base);
    Status status =
        view_apply(arena, base, &(Commit){list_of(requirements), list_of(updates)}, 100, out, err);
    g_assert_true(!base || json_equal(before, base));
    return status;
}

static void test_a_view_keeps_its_latest_versions(void) {
    json_t *view, *next;
    ASSERT_OK(change_view(NULL, "", BIRTH SCHEMA(COLUMNS) NEW_QUERIES(-1, QUERY("one", "spark")), &view));
    ASSERT_OK(change_view(view, "", SCHEMA(COLUMNS) NEW_QUERIES(-1, QUERY("one", "spark")), &next));
    g_assert_true(json_equal(view, next));
    ASSERT_OK(change_view(view, "", NEW_QUERIES(0, QUERY("two", "Spark") "," QUERY("two", "trino")), &view));
    ASSERT_FAILS(change_view(view, "", NEW_QUERIES(0, QUERY("one", "spark")), &next), SINTER_INVALID,
                 "trino");
    ASSERT_OK(change_view(view, "",
                          UPDATE("set-properties", "'updates': {'replace.drop-dialect.allowed': 'true', "
                                                   "'version.history.num-entries': '1'}")
                              NEW_QUERIES(0, QUERY("one", "spark")),
                          &view));
    g_assert_cmpuint(json_array_size(json_object_get(view, "versions")), ==, 1);
    assert_member(view, "version-log", "[{'version-id': 1, 'timestamp-ms': 100}]");

    ASSERT_FAILS(change_view(view, "{'type': 'assert-view-uuid', 'uuid': 'x'}", "", &next), SINTER_CONFLICT,
                 "dropped");
    ASSERT_FAILS(change_view(view, "", NEW_QUERIES(3, QUERY("x", "spark")), &next), SINTER_INVALID,
                 "schemas");
    ASSERT_FAILS(change_view(view, "", NEW_QUERIES(0, QUERY("x", "a") "," QUERY("y", "A")), &next),
                 SINTER_INVALID, "multiple queries");
    ASSERT_FAILS(change_view(view, "", HEAD(1), &next), SINTER_INVALID, "not an update of views");
    ASSERT_FAILS(change_view(NULL, "", BIRTH, &next), SINTER_INVALID, "current-version-id");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    budget = budget_new(64 << 20);
    arena = arena_new();
    g_test_add_func("/updates/creation", test_a_new_table_has_all_that_readers_need);
    g_test_add_func("/updates/ids", test_ids_are_reused_or_assigned);
    g_test_add_func("/updates/log", test_the_log_holds_only_what_was_current);
    g_test_add_func("/updates/refusals", test_what_readers_could_not_load_is_refused);
    g_test_add_func("/updates/views", test_a_view_keeps_its_latest_versions);
    int result = g_test_run();
    arena_free(arena);
    budget_free(budget);
    return result;
}
