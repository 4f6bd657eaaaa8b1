// The promises of include/sinter.h.
#include "support/check.h"

#include <errno.h>
#include <jansson.h>

// A lake in a new folder, and what its callbacks have seen.
typedef struct {
    Arena *arena;
    sinter_lake *lake;
    sinter_error error;
    GString *rows;
    int write_error;
    bool cancels;
    sinter_status nested_status;
} Client;

static int on_write(void *user, const void *data, size_t size_bytes) {
    Client *client = user;
    client->nested_status = sinter_run(client->lake, "tables", NULL, NULL, NULL);
    if (client->cancels)
        sinter_cancel(client->lake);
    g_string_append_len(client->rows, data, (gssize)size_bytes);
    return client->write_error;
}

static Client *client_new(void) {
    Client *client = g_new(Client, 1);
    *client = (Client){arena_new(), .rows = g_string_new(NULL)};
    g_autofree char *folder = g_strdup(check_temporary_folder(client->arena)); // the lake must copy it
    sinter_lake_options options = SINTER_LAKE_OPTIONS_INIT;
    options.catalog = folder;
    options.user = client;
    options.write = on_write;
    g_assert_cmpint(sinter_lake_open(&options, &client->lake, NULL), ==, SINTER_OK);
    return client;
}

static void client_free(Client *client) {
    sinter_lake_close(client->lake);
    g_string_free(client->rows, TRUE);
    arena_free(client->arena);
    g_free(client);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

static json_t *take_json(char *text) {
    json_t *json = json_loads(text, 0, NULL);
    sinter_free(text);
    g_assert_nonnull(json);
    return json;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void assert_has_shape(const json_t *value, const json_t *shape);

static void assert_has_fields(const json_t *object, const json_t *fields) {
    g_assert_cmpuint(json_object_size(object), ==, json_array_size(fields));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i),
                     *value = json_object_get(object, text_of(field, "name"));
        g_assert_nonnull(value);
        if (!json_is_null(value))
            assert_has_shape(value, field);
    }
}

static void assert_has_shape(const json_t *value, const json_t *shape) {
    const char *type = text_of(shape, "type");
    const char *allowed = json_is_string(value)    ? "text snapshot_id"
                          : json_is_boolean(value) ? "flag"
                          : json_is_integer(value) ? "integer count bytes milliseconds"
                          : json_is_array(value)   ? "names list"
                                                   : "map object";
    g_assert_nonnull(strstr(allowed, type));
    if (strcmp(type, "object") == 0)
        assert_has_fields(value, json_object_get(shape, "fields"));
    for (size_t i = 0; strcmp(type, "list") == 0 && i < json_array_size(value); i++)
        assert_has_fields(json_array_get(value, i), json_object_get(shape, "fields"));
}

// Runs an operation, and checks its result against what sinter_operations says of it.
static json_t *run(Client *client, const char *operation, const char *parameters) {
    char *text;
    if (sinter_run(client->lake, operation, parameters, &text, &client->error) != SINTER_OK)
        g_error("%s failed: %s", operation, client->error.message);
    json_t *result = take_json(text);
    json_auto_t *operations = take_json(sinter_operations());
    size_t index = 0;
    while (strcmp(text_of(json_array_get(operations, index), "name"), operation) != 0)
        index++;
    assert_has_shape(result, json_object_get(json_array_get(operations, index), "result"));
    return result;
}

static void assert_fails(Client *client, const char *operation, const char *parameters, const char *status,
                         const char *message) {
    char stale[] = "", *result = stale;
    sinter_status actual = sinter_run(client->lake, operation, parameters, &result, &client->error);
    g_assert_cmpstr(sinter_status_name(actual), ==, status);
    g_assert_null(result);
    g_assert_true(g_utf8_validate(client->error.message, -1, NULL));
    if (!strstr(client->error.message, message))
        g_error("expected \"%s\" in: %s", message, client->error.message);
}

static void test_every_result_is_as_described(void) {
    g_autoptr(Client) client = client_new();
    const char *table = "{\"table\": \"demo.events\"}";
    json_decref(run(client, "demo", NULL));
    json_decref(run(client, "snapshots", table));
    json_decref(run(client, "files", table));
    json_decref(run(client, "compact", table));
    json_decref(
        run(client, "scan",
            "{\"table\": \"demo.events\", \"columns\": [\"event_id\"], \"limit\": 2, \"format\": \"csv\"}"));
    g_assert_cmpstr(client->rows->str, ==, "event_id\n1\n2\n");
    json_auto_t *description = run(client, "describe", table);
    json_decref(run(client, "register",
                    arena_printf(client->arena, "{\"name\": \"demo.twin\", \"metadata_file\": \"%s\"}",
                                 text_of(description, "metadata_location"))));
    json_auto_t *tables = run(client, "tables", NULL);
    g_assert_cmpstr(text_of(json_array_get(tables, 1), "table"), ==, "demo.twin");
}

static void test_a_callback_can_stop_an_operation_but_not_start_one(void) {
    g_autoptr(Client) client = client_new();
    const char *scan = "{\"table\": \"demo.events\", \"format\": \"jsonl\"}";
    g_assert_cmpint(sinter_run(client->lake, "demo", NULL, NULL, NULL), ==, SINTER_OK);
    client->cancels = true;
    assert_fails(client, "scan", scan, "cancelled", "scanning demo.events");
    g_assert_cmpint(client->nested_status, ==, SINTER_INVALID);
    // The cancellation does not outlast the operation that it was for.
    client->cancels = false;
    client->write_error = ENOSPC;
    assert_fails(client, "scan", scan, "io", "No space left");
}

static void test_a_bad_request_is_refused_with_the_cause(void) {
    g_autoptr(Client) client = client_new();
    assert_fails(client, "compcat", NULL, "invalid", "Did you mean 'compact'?");
    assert_fails(client, "\xff", NULL, "invalid", "unknown operation");
    assert_fails(client, NULL, NULL, "invalid", "NULL");
    assert_fails(client, "compact", NULL, "invalid", "'table': it is required");
    assert_fails(client, "compact", "[]", "invalid", "not a JSON object");
    assert_fails(client, "compact", "{\"table\": \"a.b\", \"table\": \"a.c\"}", "invalid", "duplicate");
    assert_fails(client, "compact", "{\"token\" \"hunter2\"}", "invalid", "':' expected at byte 18");
    assert_fails(client, "compact", "{\"table\": \"a.b\", \"dryrun\": true}", "invalid",
                 "Did you mean 'dry_run'?");
    assert_fails(client, "compact", "{\"table\": \"a.b\"}", "not_found", "catalog");
    g_assert_cmpstr(sinter_status_name(99), ==, "unknown");
}

static sinter_status try_open(const sinter_lake_options *options) {
    sinter_lake *lake;
    sinter_status status = sinter_lake_open(options, &lake, NULL);
    g_assert_cmpint(lake != NULL, ==, status == SINTER_OK);
    sinter_lake_close(lake);
    return status;
}

static void test_options_are_checked_and_can_grow(void) {
    const size_t size = sizeof(sinter_lake_options);
    g_assert_cmpint(try_open(NULL), ==, SINTER_OK);
    g_assert_cmpint(try_open(&(sinter_lake_options){0}), ==, SINTER_INVALID);
    g_assert_cmpint(try_open(&(sinter_lake_options){size, .threads = -1}), ==, SINTER_INVALID);
    g_assert_cmpint(try_open(&(sinter_lake_options){size, .memory_bytes = 512}), ==, SINTER_INVALID);
    g_assert_cmpint(try_open(&(sinter_lake_options){size, .path_map_count = 1}), ==, SINTER_INVALID);
    struct {
        sinter_lake_options options;
        int64_t addition;
    } later = {{sizeof later}};
    g_assert_cmpint(try_open(&later.options), ==, SINTER_OK);
    later.addition = 1;
    g_assert_cmpint(try_open(&later.options), ==, SINTER_UNSUPPORTED);
}

int main(int count, char **arguments) {
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/library/results", test_every_result_is_as_described);
    g_test_add_func("/library/callbacks", test_a_callback_can_stop_an_operation_but_not_start_one);
    g_test_add_func("/library/bad-requests", test_a_bad_request_is_refused_with_the_cause);
    g_test_add_func("/library/options", test_options_are_checked_and_can_grow);
    return g_test_run();
}
