#include "format/name_mapping.h"

#include "base/json.h"

#include <stdlib.h>

// A name that files already use for one field is never given to another, which would move their values.
static void map_fields(const Metadata *base, json_t *entries, const Type *type) {
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL),
                          taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *names = json_object_get(entry, "names");
        g_hash_table_insert(by_id, GINT_TO_POINTER(json_number_at(entry, "field-id")), entry);
        for (size_t j = 0; j < json_array_size(names); j++)
            g_hash_table_add(taken, (void *)json_string_value(json_array_get(names, j)));
    }
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        const SchemaColumn *before = schema_find_id(base->schema, field->id);
        json_t *entry = g_hash_table_lookup(by_id, GINT_TO_POINTER(field->id));
        bool wants_name = (!before || strcmp(before->field->name, field->name) != 0) &&
                          !g_hash_table_contains(taken, field->name);
        if (!entry && !before && wants_name) {
            entry = json_pack("{si s[]}", "field-id", field->id, "names");
            json_array_append_new(entries, entry);
            if (type_is_nested(&field->type))
                json_object_set_new(entry, "fields", json_array());
        }
        if (wants_name)
            json_array_append_new(json_object_get(entry, "names"), json_string(field->name));
        if (json_is_array(json_object_get(entry, "fields")))
            map_fields(base, json_object_get(entry, "fields"), &field->type);
    }
}

Status name_mapping_after(const Metadata *base, Arena *arena, const Schema *next, const char **out,
                          Error *err) {
    const NameMapping *mapping;
    *out = NULL;
    TRY(metadata_name_mapping(base, arena, &mapping, err));
    if (!mapping)
        return SINTER_OK;
    json_auto_t *before = json_loads(metadata_property(base, NAME_MAPPING_PROPERTY), 0, NULL),
                *after = json_deep_copy(before);
    map_fields(base, after, &next->root);
    if (!json_equal(before, after))
        *out = arena_defer(arena, json_dumps(after, JSON_COMPACT), free);
    return SINTER_OK;
}
