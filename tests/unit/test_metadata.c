// Reading table metadata, and making its next version.
#include "format/metadata_apply.h"
#include "store/store.h"
#include "support/check.h"

static Error error, *const err = &error;
static Budget *budget;

// JSON is spelled with single quotes here.
static const char TABLE[] =
    "{'format-version': 2, 'table-uuid': 'AB', 'location': '/t', 'last-sequence-number': 7,"
    " 'last-updated-ms': 5000, 'last-column-id': 1, 'current-schema-id': 0, 'default-spec-id': 0,"
    " 'schemas': [{'type': 'struct', 'schema-id': 0, 'fields': [{'id': 1, 'name': 'x', 'required': true,"
    " 'type': 'long'}]}], 'partition-specs': [{'spec-id': 0, 'fields': []}], 'x-vendor': "
    "[9223372036854775807],"
    " 'current-snapshot-id': 9007199254740993, 'snapshots': [{'snapshot-id': 9007199254740993,"
    " 'sequence-number': 7, 'timestamp-ms': 4000, 'manifest-list': '/t/a\\u00e9.avro', 'x-note': {'a': "
    "null}}],"
    " 'snapshot-log': [{'snapshot-id': 9007199254740993, 'timestamp-ms': 6000}]}";

#define ADD_SNAPSHOT(number)                                                                                 \
    "{'action': 'add-snapshot', 'snapshot': {'snapshot-id': 2, 'parent-snapshot-id': 9007199254740993, "     \
    "'sequence-number': " #number ", 'timestamp-ms': 100, 'manifest-list': '/t/b.avro'}}"
#define SET_REF(name, type)                                                                                  \
    "{'action': 'set-snapshot-ref', 'ref-name': '" name "', 'type': '" type "', 'snapshot-id': 2}"

static MUST_USE Status parse(const char *text, size_t size, Metadata **out) {
    g_autofree char *json = g_strdelimit(g_strndup(text, size), "'", '"');
    g_auto(Buffer) bytes = {.budget = budget};
    ASSERT_OK(buffer_append(&bytes, json, size, err));
    return metadata_parse("/t/v1.metadata.json", &bytes, out, err);
}

static json_t *list_of(const char *items) {
    g_autofree char *text = g_strdelimit(g_strdup_printf("[%s]", items), "'", '"');
    json_t *list = json_loads(text, 0, NULL);
    g_assert_nonnull(list);
    return list;
}

static MUST_USE Status apply(const char *requirements, const char *updates, Metadata **out) {
    g_autoptr(Metadata) base = NULL;
    ASSERT_OK(parse(TABLE, strlen(TABLE), &base));
    json_auto_t *before = json_deep_copy(base->tree), *needs = list_of(requirements),
                *changes = list_of(updates);
    Status status = metadata_apply(base, &(Commit){needs, changes}, &(ApplyOptions){budget, 100}, out, err);
    g_assert_true(json_equal(before, base->tree));
    return status;
}

static void test_a_commit_keeps_what_it_does_not_know(void) {
    g_autoptr(Metadata) next = NULL;
    ASSERT_OK(apply("{'type': 'assert-table-uuid', 'uuid': 'ab'},"
                    "{'type': 'assert-ref-snapshot-id', 'ref': 'main', 'snapshot-id': 9007199254740993}",
                    ADD_SNAPSHOT(8) "," SET_REF("main", "branch"), &next));
    const Snapshot *head;
    ASSERT_OK(metadata_head(next, NULL, &head, err));
    g_assert_cmpint(head->id, ==, 2);
    g_assert_true(metadata_descends_from(next, head, 9007199254740993));
    g_assert_cmpint(next->last_sequence_number, ==, 8);
    g_assert_cmpstr(next->snapshots.items[0].manifest_list, ==, "/t/aé.avro");
    json_auto_t *tree =
        json_loadb((const char *)next->text.data, next->text.size, JSON_REJECT_DUPLICATES, NULL);
    json_int_t vendor;
    const char *logged;
    g_assert_cmpint(json_unpack(tree, "{s[I] s[{s{sn}}] s[{ss}]}", "x-vendor", &vendor, "snapshots", "x-note",
                                "a", "metadata-log", "metadata-file", &logged),
                    ==, 0);
    g_assert_cmpint(vendor, ==, INT64_MAX);
    g_assert_cmpstr(logged, ==, "/t/v1.metadata.json");
    // Our clock is behind the last writer's, and Java refuses times that step back.
    g_assert_cmpint(next->last_updated_ms, ==, 6000);
    g_assert_cmpint(next->snapshot_log.items[1].timestamp_ms, ==, 6000);
}

static void test_another_branch_leaves_main_alone(void) {
    g_autoptr(Metadata) next = NULL;
    ASSERT_OK(apply("{'type': 'assert-ref-snapshot-id', 'ref': 'audit', 'snapshot-id': null}",
                    ADD_SNAPSHOT(8) "," SET_REF("audit", "branch"), &next));
    g_assert_cmpint(metadata_find_ref(next, "audit")->snapshot_id, ==, 2);
    g_assert_cmpint(metadata_find_ref(next, "main")->snapshot_id, ==, 9007199254740993);
    g_assert_cmpuint(next->snapshot_log.count, ==, 1);
}

static void test_schemas_and_specs_get_fresh_ids(void) {
    g_autoptr(Metadata) next = NULL;
    ASSERT_OK(
        apply("",
              "{'action': 'add-schema', 'schema': {'type': 'struct', 'fields': [{'id': 4, 'name': 'y', "
              "'required': false, 'type': 'date'}]}}, {'action': 'set-current-schema', 'schema-id': -1},"
              "{'action': 'add-spec', 'spec': {'fields': [{'source-id': 4, 'name': 'm', 'transform': "
              "'month'}]}}, {'action': 'set-default-spec', 'spec-id': -1}",
              &next));
    g_assert_cmpint(next->schema->id, ==, 1);
    g_assert_cmpint(next->last_column_id, ==, 4);
    g_assert_cmpint(next->spec->id, ==, 1);
    g_assert_cmpint(next->spec->fields[0].field_id, ==, 1000);
}

static void test_what_does_not_hold_is_refused(void) {
    const struct {
        const char *requirements, *updates, *reason;
        Status status;
    } cases[] = {
        {"{'type': 'assert-create'}", "", "exists", SINTER_CONFLICT},
        {"{'type': 'assert-table-uuid', 'uuid': 'cd'}", "", "dropped", SINTER_CONFLICT},
        {"{'type': 'assert-ref-snapshot-id', 'ref': 'main', 'snapshot-id': 9007199254740992}", "", "moved",
         SINTER_CONFLICT},
        {"{'type': 'assert-ref-snapshot-id', 'ref': 'main'}", "", "moved", SINTER_CONFLICT},
        {"{'type': 'assert-current-schema-id', 'current-schema-id': 1}", "", "schema", SINTER_CONFLICT},
        {"{'type': 'assert-default-spec-id', 'default-spec-id': 1}", "", "spec", SINTER_CONFLICT},
        {"{'type': 'assert-magic'}", "", "assert-magic", SINTER_UNSUPPORTED},
        {"", ADD_SNAPSHOT(7), "sequence number 7", SINTER_CONFLICT},
        {"", ADD_SNAPSHOT(8) "," ADD_SNAPSHOT(9), "already", SINTER_INVALID},
        {"", SET_REF("main", "branch"), "no snapshot 2", SINTER_INVALID},
        {"", ADD_SNAPSHOT(8) "," SET_REF("main", "tag"), "cannot be a tag", SINTER_INVALID},
        {"", "{'action': 'set-current-schema', 'schema-id': 3}", "none of", SINTER_INVALID},
        {"", "{'action': 'set-properties', 'updates': {'a': 1}}", "not a string", SINTER_INVALID},
        {"", "{'action': 'set-location', 'location': ''}", "location", SINTER_INVALID},
        {"", "{'action': 'conjure'}", "conjure", SINTER_UNSUPPORTED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Metadata *next = NULL;
        ASSERT_FAILS(apply(cases[i].requirements, cases[i].updates, &next), cases[i].status, cases[i].reason);
    }
}

static void test_damaged_documents_are_refused(void) {
    Metadata *metadata = NULL;
    for (size_t size = 0; size < strlen(TABLE); size++)
        ASSERT_FAILS(parse(TABLE, size, &metadata), SINTER_CORRUPT, "v1.metadata.json");
    const struct {
        const char *from, *to, *reason;
        Status status;
    } cases[] = {
        {"version': 2", "version': 4", "version 4", SINTER_UNSUPPORTED},
        {"'x-vendor'", "'encryption-keys'", "encrypted", SINTER_UNSUPPORTED},
        {"'current-schema-id': 0", "'current-schema-id': 1", "current-schema-id", SINTER_CORRUPT},
        {"'timestamp-ms': 4000", "'timestamp-ms': 4e3", "malformed", SINTER_CORRUPT},
        {"[{'snapshot-id': 9007199254740993", "[{'snapshot-id': 18446744073709551616", "snapshot-id",
         SINTER_CORRUPT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(TABLE);
        g_string_replace(text, cases[i].from, cases[i].to, 1);
        ASSERT_FAILS(parse(text->str, text->len, &metadata), cases[i].status, cases[i].reason);
    }
    g_autofree char *brackets = g_strnfill(100000, '['), *deep = g_strconcat("{'a':", brackets, NULL);
    ASSERT_FAILS(parse(deep, strlen(deep), &metadata), SINTER_CORRUPT, "nests more than");
}

static void test_an_unsigned_snapshot_id_keeps_its_bits(void) {
    g_autoptr(GString) text = g_string_new(TABLE);
    g_string_replace(text, "9007199254740993", "18446744073709551611", 0);
    g_autoptr(Metadata) metadata = NULL;
    const Snapshot *head;
    ASSERT_OK(parse(text->str, text->len, &metadata));
    ASSERT_OK(metadata_head(metadata, NULL, &head, err));
    g_assert_cmpint(head->id, ==, -5);
}

// Jansson, reading the whole document, is the judge.
static void check_file(const char *path) {
    g_autoptr(Store) store = store_new_local();
    g_auto(Buffer) bytes = {.budget = budget};
    g_autoptr(Metadata) base = NULL, next = NULL;
    ASSERT_OK(store_read_whole(store, path, &bytes, err));
    ASSERT_OK(metadata_parse(path, &bytes, &base, err));
    json_auto_t *before = json_loadb((const char *)base->text.data, base->text.size, 0, NULL);
    const json_t *snapshots = json_object_get(before, "snapshots");
    g_assert_cmpuint(base->snapshots.count, ==, json_array_size(snapshots));
    for (size_t i = 0; i < base->snapshots.count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        g_assert_cmpint(base->snapshots.items[i].id, ==,
                        json_integer_value(json_object_get(snapshot, "snapshot-id")));
        g_assert_cmpstr(base->snapshots.items[i].manifest_list, ==,
                        json_string_value(json_object_get(snapshot, "manifest-list")));
    }
    Status status = metadata_apply(base, &(Commit){0}, &(ApplyOptions){budget}, &next, err);
    if (base->format_version == 3 && !json_object_get(before, "next-row-id")) {
        ASSERT_FAILS(status, SINTER_UNSUPPORTED, "no next-row-id");
        return;
    }
    ASSERT_OK(status);
    json_auto_t *after = json_loadb((const char *)next->text.data, next->text.size, 0, NULL);
    const char *key;
    json_t *value;
    json_object_foreach(before, key, value) {
        if (strcmp(key, "metadata-log") != 0 && strcmp(key, "last-updated-ms") != 0 && !json_is_null(value) &&
            !json_equal(value, json_object_get(after, key)))
            g_error("a commit to %s changed its %s", path, key);
    }
}

static size_t check_folder(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    size_t count = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool is_metadata = strstr(name, ".metadata.json") || g_str_has_prefix(name, "TableMetadata");
        if (is_metadata && name[0] != '.')
            check_file(path);
        count += is_metadata ? 1 : check_folder(path);
    }
    return count;
}

static void test_other_writers_metadata(void) {
    g_autoptr(Arena) arena = arena_new();
    const char *root = check_fixture_path(arena, ".");
    if (root)
        g_assert_cmpuint(check_folder(root), >, 100);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_autoptr(Budget) owned = budget = budget_new(64 << 20);
    g_test_add_func("/metadata/unknown-fields", test_a_commit_keeps_what_it_does_not_know);
    g_test_add_func("/metadata/branch", test_another_branch_leaves_main_alone);
    g_test_add_func("/metadata/fresh-ids", test_schemas_and_specs_get_fresh_ids);
    g_test_add_func("/metadata/refused-commits", test_what_does_not_hold_is_refused);
    g_test_add_func("/metadata/damaged", test_damaged_documents_are_refused);
    g_test_add_func("/metadata/unsigned-id", test_an_unsigned_snapshot_id_keeps_its_bits);
    g_test_add_func("/metadata/fixtures", test_other_writers_metadata);
    return g_test_run();
}
