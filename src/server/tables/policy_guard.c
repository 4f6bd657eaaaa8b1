#include "server/tables/policy_guard.h"

#include "schedule/policy_properties.h"

Status policy_guard_changes(Request *request, Resource table, const json_t *before, const json_t *after,
                            const Schema *schema, Error *err) {
    const char *property;
    const json_t *value;
    json_object_foreach((json_t *)after, property, value) {
        if (!g_str_has_prefix(property, POLICY_PREFIX) ||
            json_equal(value, json_object_get(before, property)))
            continue;
        TRY(request_allow_action(request, ACTION_PUT_TABLE_MAINTENANCE_CONFIGURATION, table, err),
            "setting the property %.100s", property);
        if (policy_owns_property(property))
            TRY(policy_check_property(request->arena, property, json_string_value(value) ?: "", schema, err));
        json_object_set(request->audit, property, (json_t *)value);
    }
    return SINTER_OK;
}

Status policy_guard_losses(const json_t *before, const json_t *after, Error *err) {
    g_autoptr(GString) lost = g_string_new(NULL);
    const char *property;
    const json_t *value;
    json_object_foreach((json_t *)before, property, value) {
        if (g_str_has_prefix(property, POLICY_PREFIX) && !json_object_get(after, property))
            g_string_append_printf(lost, "%s%s", lost->len ? ", " : "", property);
    }
    if (!lost->len)
        return SINTER_OK;
    return FAIL(
        err, SINTER_INVALID,
        "the file lacks properties that say how the table is maintained: %.1000s. Nothing was changed. "
        "Copy them from the current metadata, or remove them first with `sinter policy unset`",
        lost->str);
}
