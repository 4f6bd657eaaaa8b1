#include "base/budget_room.h"
#include "base/json_load.h"
#include "format/codec.h"
#include "format/metadata.h"
#include "format/metadata_text.h"

#include <inttypes.h>

enum {
    NEWEST_READ_VERSION = 3,
    SMALL_SNAPSHOT_BYTES = 16 * 1024, // too small for its tree to be worth weighing
};

static MUST_USE Status charge(Metadata *metadata, size_t size_bytes, Error *err) {
    if (size_bytes)
        TRY(budget_reserve(metadata->storage.budget, size_bytes, err));
    metadata->reserved_bytes += size_bytes;
    return SINTER_OK;
}

static MUST_USE Status charge_growth(Metadata *metadata, size_t earlier_arena_bytes, Error *err) {
    return charge(metadata, arena_size_bytes(metadata->arena) - earlier_arena_bytes, err);
}

static MUST_USE Status check_syntax(const JsonCursor *cursor, Str document, Error *err) {
    REQUIRE(cursor->depth <= JSON_TEXT_MAX_DEPTH, "its JSON nests more than %d deep", JSON_TEXT_MAX_DEPTH);
    REQUIRE(!cursor->failed || cursor->at < cursor->end, "its JSON is truncated after %zu bytes",
            document.size);
    REQUIRE(!cursor->failed, "it is not table metadata: unexpected text at byte %td",
            cursor->at - document.data);
    return SINTER_OK;
}

// The members of a snapshot, or of an entry of the snapshot log, that we read. Absent ones are empty.
typedef struct {
    Str text, id, parent_id, sequence_number, timestamp, schema_id, manifest_list;
} SnapshotText;

static SnapshotText scan_snapshot(JsonCursor *cursor) {
    SnapshotText found = {.text.data = json_cursor_enter(cursor, '{')};
    for (Str key; json_cursor_next_member(cursor, &key);) {
        if (json_cursor_skip_null(cursor))
            continue;
        Str value = json_cursor_skip(cursor);
        if (str_is(key, "snapshot-id"))
            found.id = value;
        else if (str_is(key, "timestamp-ms"))
            found.timestamp = value;
        else if (str_is(key, "parent-snapshot-id"))
            found.parent_id = value;
        else if (str_is(key, "sequence-number"))
            found.sequence_number = value;
        else if (str_is(key, "schema-id"))
            found.schema_id = value;
        else if (str_is(key, "manifest-list"))
            found.manifest_list = value;
    }
    found.text.size = (size_t)(cursor->at - found.text.data);
    return found;
}

static bool optional_int(Str text, int64_t *value) {
    return text.size == 0 || json_text_int(text, value);
}

static MUST_USE Status add_snapshot(Metadata *metadata, const SnapshotText *text, Error *err) {
    Snapshot snapshot = {.parent_id = NO_SNAPSHOT, .text = text->text};
    int64_t schema_id = NO_SCHEMA;
    REQUIRE(json_text_int(text->id, &snapshot.id), "a snapshot has no valid snapshot-id");
    snapshot.manifest_list = json_text_string(metadata->arena, text->manifest_list);
    REQUIRE(json_text_int(text->timestamp, &snapshot.timestamp_ms) &&
                optional_int(text->parent_id, &snapshot.parent_id) &&
                optional_int(text->sequence_number, &snapshot.sequence_number) &&
                optional_int(text->schema_id, &schema_id) && schema_id == (int32_t)schema_id &&
                (snapshot.manifest_list || text->manifest_list.size == 0),
            "snapshot %" PRId64 " has a missing or malformed field", snapshot.id);
    snapshot.schema_id = (int32_t)schema_id;
    // It is made a tree only when it is needed, by calls that cannot fail.
    if (text->text.size > SMALL_SNAPSHOT_BYTES)
        TRY(budget_check_room(metadata->storage.budget, json_tree_bytes(text->text), err),
            "snapshot %" PRId64, snapshot.id);
    VEC_PUSH(metadata->arena, &metadata->snapshots, snapshot);
    return SINTER_OK;
}

static MUST_USE Status add_log_entry(Metadata *metadata, const SnapshotText *text, Error *err) {
    SnapshotLogEntry entry = {.text = text->text};
    REQUIRE(json_text_int(text->id, &entry.snapshot_id) &&
                json_text_int(text->timestamp, &entry.timestamp_ms),
            "an entry of snapshot-log has a missing or malformed field");
    VEC_PUSH(metadata->arena, &metadata->snapshot_log, entry);
    return SINTER_OK;
}

static MUST_USE Status scan_list(Metadata *metadata, JsonCursor *cursor,
                                 Status (*add)(Metadata *, const SnapshotText *, Error *), Error *err) {
    if (json_cursor_skip_null(cursor))
        return SINTER_OK;
    json_cursor_enter(cursor, '[');
    while (json_cursor_next_element(cursor)) {
        SnapshotText text = scan_snapshot(cursor);
        size_t arena_bytes = arena_size_bytes(metadata->arena);
        if (!cursor->failed)
            TRY(add(metadata, &text, err));
        TRY(charge_growth(metadata, arena_bytes, err));
    }
    return SINTER_OK;
}

// Reads the two long lists, and copies every other member into the object `rest`.
static MUST_USE Status scan_document(Metadata *metadata, Buffer *rest, Error *err) {
    JsonCursor cursor = json_cursor(metadata->text);
    TRY(buffer_append(rest, "{", 1, err));
    json_cursor_enter(&cursor, '{');
    for (Str key; json_cursor_next_member(&cursor, &key);) {
        if (str_is(key, "snapshots")) {
            TRY(scan_list(metadata, &cursor, add_snapshot, err));
        } else if (str_is(key, "snapshot-log")) {
            TRY(scan_list(metadata, &cursor, add_log_entry, err));
        } else {
            const uint8_t *quote = key.data - 1;
            json_cursor_skip(&cursor);
            TRY(buffer_append(rest, ",", rest->size > 1, err));
            TRY(buffer_append(rest, quote, (size_t)(cursor.at - quote), err));
        }
    }
    cursor.failed = !json_cursor_finish(&cursor);
    TRY(check_syntax(&cursor, metadata->text, err));
    return buffer_append(rest, "}", 1, err);
}

static MUST_USE Status read_tree(Metadata *metadata, Error *err) {
    g_auto(Buffer) rest = {.budget = metadata->storage.budget};
    TRY(scan_document(metadata, &rest, err));
    TRY(charge(metadata, json_tree_bytes(buffer_str(&rest)), err));

    json_error_t fault;
    json_t *tree = json_loadb((const char *)rest.data, rest.size, JSON_ALLOW_NUL, &fault);
    REQUIRE(tree, "its JSON is malformed: %s", fault.text);
    metadata->tree = json_in_arena(metadata->arena, tree);
    REQUIRE(!json_object_get(tree, "snapshots") && !json_object_get(tree, "snapshot-log"),
            "the key of its snapshots is spelled with escapes");
    return SINTER_OK;
}

// NULL if the member is absent or null.
static const json_t *member(const Metadata *metadata, const char *key) {
    const json_t *value = json_object_get(metadata->tree, key);
    return json_is_null(value) ? NULL : value;
}

// Leaves `*value` alone if the member is absent.
static MUST_USE Status read_int(const Metadata *metadata, const char *key, bool required, int64_t *value,
                                Error *err) {
    const json_t *json = member(metadata, key);
    REQUIRE(json ? json_is_integer(json) : !required, "it has no valid %s", key);
    if (json)
        *value = json_integer_value(json);
    return SINTER_OK;
}

static MUST_USE Status read_header(Metadata *metadata, Error *err) {
    int64_t version = 0;
    TRY(read_int(metadata, "format-version", true, &version, err));
    if (version < 1 || version > NEWEST_READ_VERSION)
        return FAIL(err, SINTER_UNSUPPORTED, "Iceberg format version %" PRId64 " is not supported", version);
    if (member(metadata, "view-uuid"))
        return FAIL(err, SINTER_UNSUPPORTED, "it describes a view, not a table");
    metadata->format_version = (int)version;
    metadata->uuid = json_string_value(member(metadata, "table-uuid"));
    metadata->location = json_string_value(member(metadata, "location"));
    REQUIRE(metadata->location && metadata->location[0], "it has no valid location");
    TRY(read_int(metadata, "last-sequence-number", version > 1, &metadata->last_sequence_number, err));
    REQUIRE(metadata->last_sequence_number >= 0 && metadata->last_sequence_number < INT64_MAX,
            "it has no valid last-sequence-number");
    metadata->next_row_id = -1;
    if (version >= 3)
        TRY(read_int(metadata, "next-row-id", false, &metadata->next_row_id, err));
    TRY(read_int(metadata, "last-updated-ms", true, &metadata->last_updated_ms, err));
    return read_int(metadata, "last-column-id", true, &metadata->last_column_id, err);
}

static MUST_USE Status read_properties(Metadata *metadata, Error *err) {
    metadata->properties = member(metadata, "properties");
    if (!metadata->properties)
        metadata->properties = json_in_arena(metadata->arena, json_object());
    REQUIRE(json_is_object(metadata->properties), "its properties are not an object");
    if (metadata_property(metadata, "encryption.key-id") ||
        json_array_size(member(metadata, "encryption-keys")))
        return FAIL(err, SINTER_UNSUPPORTED, "the table is encrypted, which is not supported");
    return SINTER_OK;
}

static MUST_USE Status add_schema(Metadata *metadata, const json_t *json, Error *err) {
    Schema schema;
    size_t arena_bytes = arena_size_bytes(metadata->arena);
    TRY(schema_from_json(metadata->arena, json, &schema, err), "its schema");
    VEC_PUSH(metadata->arena, &metadata->schemas, schema);
    return charge_growth(metadata, arena_bytes, err);
}

// Version 1 may have only "schema", or a list without saying which of it is current.
static MUST_USE Status read_schemas(Metadata *metadata, Error *err) {
    const json_t *list = member(metadata, "schemas"), *only = member(metadata, "schema");
    const json_t *id = member(metadata, "current-schema-id");
    if (metadata->format_version == 1 && only && !(list && id)) {
        TRY(add_schema(metadata, only, err));
        metadata->schema = &metadata->schemas.items[0];
        return SINTER_OK;
    }
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(add_schema(metadata, json_array_get(list, i), err));
    if (json_is_integer(id) && json_integer_value(id) == (int32_t)json_integer_value(id))
        metadata->schema = metadata_schema(metadata, (int32_t)json_integer_value(id));
    REQUIRE(metadata->schema, "its current-schema-id names none of its schemas");
    return SINTER_OK;
}

static MUST_USE Status add_spec(Metadata *metadata, const json_t *json, Error *err) {
    PartitionSpec spec;
    TRY(partition_spec_from_json(metadata->arena, json, metadata->schema, metadata->schemas.items,
                                 metadata->schemas.count, &spec, err),
        "its partition spec");
    VEC_PUSH(metadata->arena, &metadata->specs, spec);
    return SINTER_OK;
}

static MUST_USE Status read_specs(Metadata *metadata, Error *err) {
    const json_t *list = member(metadata, "partition-specs"), *only = member(metadata, "partition-spec");
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(add_spec(metadata, json_array_get(list, i), err));
    if (metadata->specs.count == 0 && only)
        TRY(add_spec(metadata, only, err));
    REQUIRE(metadata->specs.count, "it has no partition-specs");
    int64_t id = metadata->specs.items[metadata->specs.count - 1].id;
    TRY(read_int(metadata, "default-spec-id", metadata->format_version > 1, &id, err));
    metadata->spec = id == (int32_t)id ? metadata_spec(metadata, (int32_t)id) : NULL;
    REQUIRE(metadata->spec, "its default-spec-id names none of its partition specs");
    return SINTER_OK;
}

static MUST_USE Status index_snapshots(Metadata *metadata, Error *err) {
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        Snapshot *snapshot = &metadata->snapshots.items[i];
        REQUIRE(g_hash_table_insert(metadata->snapshots_by_id, &snapshot->id, snapshot),
                "it lists snapshot %" PRId64 " twice", snapshot->id);
    }
    return SINTER_OK;
}

static MUST_USE Status read_refs(Metadata *metadata, Error *err) {
    json_t *refs = (json_t *)member(metadata, "refs"), *ref;
    REQUIRE(!refs || json_is_object(refs), "its refs are not an object");
    const char *name;
    json_object_foreach(refs, name, ref) {
        const char *type = json_string_value(json_object_get(ref, "type"));
        const json_t *id = json_object_get(ref, "snapshot-id");
        REQUIRE(type && json_is_integer(id), "its ref %s is malformed", name);
        VEC_PUSH(metadata->arena, &metadata->refs,
                 (SnapshotRef){name, json_integer_value(id), g_ascii_strcasecmp(type, "branch") != 0});
    }
    int64_t current_id = NO_SNAPSHOT;
    TRY(read_int(metadata, "current-snapshot-id", false, &current_id, err));
    const SnapshotRef *main = metadata_find_ref(metadata, MAIN_BRANCH);
    REQUIRE(!main || current_id == NO_SNAPSHOT || main->snapshot_id == current_id,
            "its current-snapshot-id is not the head of its main branch");
    if (!main && current_id != NO_SNAPSHOT)
        VEC_PUSH(metadata->arena, &metadata->refs, (SnapshotRef){MAIN_BRANCH, current_id, false});
    return SINTER_OK;
}

// By its magic bytes, because writers disagree about the name.
static MUST_USE Status unzip(Buffer *bytes, Error *err) {
    if (bytes->size < 2 || bytes->data[0] != 0x1f || bytes->data[1] != 0x8b)
        return SINTER_OK;
    g_autoptr(Codecs) codecs = codecs_new();
    g_auto(Buffer) zipped = *bytes;
    *bytes = (Buffer){.budget = zipped.budget};
    return codec_decompress_unsized(codecs, CODEC_GZIP, buffer_str(&zipped), bytes, err);
}

// Some tables have snapshot ids between 2^63 and 2^64, which DuckDB reads. Manifests can hold only the signed
// number with the same bits, so that is what they become. `out` stays empty if there are none.
static MUST_USE Status sign_snapshot_ids(Str text, Buffer *out, Error *err) {
    static const char KEY[] = "snapshot-id\"";
    const uint8_t *copied = text.data, *at = text.data, *end = text.data + text.size;
    while ((at = memmem(at, (size_t)(end - at), KEY, strlen(KEY)))) {
        for (at += strlen(KEY); at < end && (*at == ':' || g_ascii_isspace(*at));)
            at++;
        const uint8_t *start = at;
        uint64_t id = 0;
        bool overflows = false;
        for (; at < end && g_ascii_isdigit(*at); at++)
            overflows |= __builtin_mul_overflow(id, 10, &id) || __builtin_add_overflow(id, *at - '0', &id);
        if (overflows || id <= INT64_MAX)
            continue;
        char digits[24];
        int length = g_snprintf(digits, sizeof digits, "%" PRId64, (int64_t)id);
        TRY(buffer_append(out, copied, (size_t)(start - copied), err));
        TRY(buffer_append(out, digits, (size_t)length, err));
        copied = at;
    }
    return out->size ? buffer_append(out, copied, (size_t)(end - copied), err) : SINTER_OK;
}

static MUST_USE Status read_document(Metadata *metadata, Error *err) {
    TRY(unzip(&metadata->storage, err));
    metadata->text = buffer_str(&metadata->storage);
    REQUIRE(metadata->text.size, "it is empty");
    if (metadata->text.size >= 3 && memcmp(metadata->text.data, "\xef\xbb\xbf", 3) == 0)
        metadata->text = (Str){metadata->text.data + 3, metadata->text.size - 3};
    TRY(read_tree(metadata, err));
    TRY(read_header(metadata, err));
    TRY(read_properties(metadata, err));
    TRY(read_schemas(metadata, err));
    TRY(read_specs(metadata, err));
    TRY(index_snapshots(metadata, err));
    return read_refs(metadata, err);
}

Status metadata_parse(const char *file, Buffer *bytes, Metadata **out, Error *err) {
    g_autoptr(Metadata) metadata = g_atomic_rc_box_new0(Metadata);
    metadata->arena = arena_new();
    metadata->file = arena_strdup(metadata->arena, file);
    metadata->storage = *bytes;
    *bytes = (Buffer){.budget = bytes->budget};
    metadata->snapshots_by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    Status status = read_document(metadata, err);
    g_auto(Buffer) repaired = {.budget = bytes->budget};
    if (status == SINTER_CORRUPT && metadata->text.size)
        TRY(sign_snapshot_ids(metadata->text, &repaired, err));
    if (repaired.size)
        return metadata_parse(file, &repaired, out, err);
    TRY(status, "reading %s", file ? file : "the new metadata");
    *out = g_steal_pointer(&metadata);
    return SINTER_OK;
}

Status metadata_check_finished(Buffer *bytes, Error *err) {
    TRY(unzip(bytes, err));
    REQUIRE(bytes->size, "it is empty");
    JsonCursor cursor = json_cursor(buffer_str(bytes));
    bool has_location = false;
    json_cursor_enter(&cursor, '{');
    for (Str key; json_cursor_next_member(&cursor, &key); json_cursor_skip(&cursor))
        has_location |= str_is(key, "location");
    REQUIRE(has_location && json_cursor_finish(&cursor), "it is not whole table metadata");
    return SINTER_OK;
}
