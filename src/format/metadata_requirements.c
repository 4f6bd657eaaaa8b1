// What a commit requires of the metadata that it is applied to.
#include "format/metadata_edit.h"

static MUST_USE Status assert_uuid(const Metadata *base, const json_t *requirement, Error *err) {
    const char *uuid = json_string_value(json_object_get(requirement, "uuid"));
    if (!uuid)
        return FAIL(err, SINTER_INVALID, "assert-table-uuid has no valid \"uuid\"");
    if (!base->uuid || g_ascii_strcasecmp(base->uuid, uuid) != 0)
        return FAIL(err, SINTER_CONFLICT,
                    "UUID does not match: the table was dropped, and another was created in its place");
    return SINTER_OK;
}

static MUST_USE Status assert_ref(const Metadata *base, const json_t *requirement, Error *err) {
    const char *name = json_string_value(json_object_get(requirement, "ref"));
    const json_t *id = json_object_get(requirement, "snapshot-id");
    if (!name || (id && !json_is_null(id) && !json_is_integer(id)))
        return FAIL(err, SINTER_INVALID, "assert-ref-snapshot-id is malformed");
    const SnapshotRef *ref = metadata_find_ref(base, name);
    if (json_is_integer(id) ? !ref || ref->snapshot_id != json_integer_value(id) : ref != NULL)
        return FAIL(err, SINTER_CONFLICT, "another commit moved '%s'", name);
    return SINTER_OK;
}

static MUST_USE Status assert_number(const json_t *requirement, const char *key, const char *what,
                                     int64_t actual, Error *err) {
    const json_t *expected = json_object_get(requirement, key);
    if (!json_is_integer(expected))
        return FAIL(err, SINTER_INVALID, "a requirement has no valid \"%s\"", key);
    if (json_integer_value(expected) != actual)
        return FAIL(err, SINTER_CONFLICT,
                    "%s changed: another commit made its id %" G_GINT64_FORMAT " in place of %lld", what,
                    actual, json_integer_value(expected));
    return SINTER_OK;
}

Status metadata_check_requirement(const Metadata *base, const json_t *requirement, Error *err) {
    const char *type = json_string_value(json_object_get(requirement, "type"));
    if (!type)
        return FAIL(err, SINTER_INVALID, "a requirement has no valid \"type\"");
    if (strcmp(type, "assert-create") == 0)
        return base ? FAIL(err, SINTER_CONFLICT, "the table exists already") : SINTER_OK;
    if (!base)
        return FAIL(err, SINTER_CONFLICT, "the table does not exist");
    if (strcmp(type, "assert-table-uuid") == 0)
        return assert_uuid(base, requirement, err);
    if (strcmp(type, "assert-ref-snapshot-id") == 0)
        return assert_ref(base, requirement, err);
    if (strcmp(type, "assert-current-schema-id") == 0)
        return assert_number(requirement, "current-schema-id", "current schema", base->schema->id, err);
    if (strcmp(type, "assert-default-spec-id") == 0)
        return assert_number(requirement, "default-spec-id", "default partition spec", base->spec->id, err);
    if (strcmp(type, "assert-last-assigned-field-id") == 0)
        return assert_number(requirement, "last-assigned-field-id", "last assigned field id",
                             base->last_column_id, err);
    if (strcmp(type, "assert-last-assigned-partition-id") == 0) {
        const json_t *stated = json_present(base->tree, "last-partition-id");
        return assert_number(requirement, "last-assigned-partition-id", "last assigned partition id",
                             stated ? json_integer_value(stated) : metadata_last_partition_id(base), err);
    }
    if (strcmp(type, "assert-default-sort-order-id") == 0)
        return assert_number(requirement, "default-sort-order-id", "default sort order",
                             json_number_at(base->tree, "default-sort-order-id"), err);
    return FAIL(err, SINTER_UNSUPPORTED, "the requirement %s is not supported", type);
}
