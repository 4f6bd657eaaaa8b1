#include "schedule/policy_properties.h"

#include "base/json.h"
#include "maintain/guards.h"

json_t *policy_first_properties(Arena *arena) {
    return json_in_arena(arena, json_pack("{ss ss ss}", "write.parquet.compression-codec", "zstd",
                                          "write.metadata.delete-after-commit.enabled", "true",
                                          POLICY_PREFIX "mode", MODE_NAMES[MODE_MANAGED]));
}

Status policy_put_property(Arena *arena, const Schema *schema, Property pair, json_t *properties,
                           Error *err) {
    const PolicyKey *key;
    Setting setting;
    TRY(policy_key_find(pair.key, &key, err));
    TRY(policy_value_parse(key, arena, pair.value, &setting, err));
    TRY(policy_check_columns(&setting, arena, schema, err));
    json_object_set_new(properties, arena_printf(arena, POLICY_PREFIX "%s", key->parameter.name),
                        json_of_text(setting.text));
    return SINTER_OK;
}

Status policy_check_property(Arena *scratch, const char *property, const char *text, const Schema *schema,
                             Error *err) {
    const PolicyKey *key;
    Setting setting;
    if (policy_key_find(property, &key, err) == SINTER_OK &&
        policy_value_parse(key, scratch, text, &setting, err) == SINTER_OK &&
        (!schema || policy_check_columns(&setting, scratch, schema, err) == SINTER_OK))
        return SINTER_OK;
    error_prefix(err, "the property %.100s", property);
    return SINTER_INVALID;
}

void policy_replace_property(json_t *properties, const PolicyKey *key, const char *text) {
    const char *property;
    json_t *value;
    void *next;
    json_object_foreach_safe(properties, next, property, value) {
        const PolicyKey *found;
        Error ignored;
        if (policy_owns_property(property) && policy_key_find(property, &found, &ignored) == SINTER_OK &&
            found == key)
            json_object_del(properties, property);
    }
    g_autofree char *name = g_strconcat(POLICY_PREFIX, key->parameter.name, NULL);
    if (text)
        json_object_set_new(properties, name, json_of_text(text));
}

Status policy_check_floor(const Setting *setting, Error *err) {
    const char *name = setting->key->parameter.name;
    const AgeFloor *floor = strcmp(name, "expire.older-than") == 0    ? &RETENTION_FLOOR
                            : strcmp(name, "orphans.older-than") == 0 ? &ORPHAN_FLOOR
                                                                      : NULL;
    return floor ? age_floor_check(floor, name, setting->value.number, err) : SINTER_OK;
}
