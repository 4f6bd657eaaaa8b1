// format/metadata_edit.h: a version of the metadata while metadata_apply is making it. Private to that, which
// turns SINTER_CORRUPT into SINTER_INVALID.
#pragma once
#include "format/json_shape.h"
#include "format/metadata_apply.h"

#define PREVIOUS_VERSIONS_KEY "write.metadata.previous-versions-max"

typedef enum { DEFINITION_SCHEMA, DEFINITION_SPEC, DEFINITION_ORDER, DEFINITION_KINDS } DefinitionKind;

typedef struct {
    const Metadata *base; // or NULL
    json_t *tree;         // a shallow copy of the base's
    json_t *new_snapshots, *new_log_entries;
    GHashTable *added;                    // snapshots by id, even if they were then removed
    GHashTable *removed;                  // the ids of snapshots
    int64_t now_ms;                       // never before a time that the document holds
    int64_t last_added[DEFINITION_KINDS]; // ids, or -1
    int64_t given_schema_id;              // that the last schema came with
    int definitions_added;
    size_t steps; // a measure of the work so far
    bool touches_definitions, spec_id_was_taken, log_starts_anew;
} MetadataEdit;

static inline int metadata_edit_version(const MetadataEdit *edit) {
    return (int)json_number_at(edit->tree, "format-version");
}

// metadata_requirements.c
// `base` is NULL for a table that does not exist.
MUST_USE Status metadata_check_requirement(const Metadata *base, const json_t *requirement, Error *err);

// metadata_updates.c
// The object or array under `key`, made if absent, and never shared with the base.
json_t *metadata_edit_member(MetadataEdit *edit, const char *key, json_type type);
MUST_USE Status metadata_edit_update(MetadataEdit *edit, const json_t *update, Error *err);

// metadata_definitions.c
MUST_USE Status metadata_add_schema(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_choose_schema(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_add_spec(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_choose_spec(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_add_order(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_choose_order(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_finish_definitions(MetadataEdit *edit, Error *err);
// Whether its specs and orders fit its current schema, as Java needs in order to load it.
MUST_USE Status metadata_check_definitions(const Metadata *metadata, Error *err);

// metadata_snapshots.c
MUST_USE Status metadata_add_snapshot(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_set_ref(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_remove_ref(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_set_statistics(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_set_partition_statistics(MetadataEdit *edit, const json_t *update, Error *err);
void metadata_finish_snapshot_log(MetadataEdit *edit);

// metadata_version.c
MUST_USE Status metadata_upgrade_version(MetadataEdit *edit, const json_t *update, Error *err);
// Comes before any change to them: gives version 1 the lists of schemas, specs and orders that it may lack.
void metadata_list_definitions(MetadataEdit *edit);

// metadata_removals.c
GHashTable *metadata_edit_id_set(void);
MUST_USE Status metadata_remove_snapshots(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_remove_statistics(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_remove_partition_statistics(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_remove_schemas(MetadataEdit *edit, const json_t *update, Error *err);
MUST_USE Status metadata_remove_specs(MetadataEdit *edit, const json_t *update, Error *err);
