#include "server/buckets/terms.h"

#include "schedule/policy_properties.h"
#include "table/contract.h"
#include "table/holds.h"

static MUST_USE Status check_property(Arena *scratch, const Metadata *next, const char *property,
                                      Error *err) {
    if (g_str_has_prefix(property, CONTRACT_PREFIX))
        return contract_read(next, scratch, &(Contract){0}, err);
    if (g_str_has_prefix(property, HOLDS_PREFIX))
        return metadata_property_int(next, property, 0, &(int64_t){0}, err);
    return policy_check_property(scratch, property, metadata_property(next, property) ?: "", next->schema,
                                 err);
}

Status terms_check(Arena *scratch, const Metadata *base, const Metadata *next, Error *err) {
    const char *property;
    const json_t *value;
    json_object_foreach((json_t *)next->properties, property, value) {
        if (g_str_has_prefix(property, POLICY_PREFIX) &&
            !(base && json_equal(value, json_object_get(base->properties, property))) &&
            check_property(scratch, next, property, err) != SINTER_OK)
            return SINTER_INVALID;
    }
    return SINTER_OK;
}

// A contract that cannot be kept deletes nothing.
static Contract contract_in_force(Arena *scratch, const Metadata *metadata) {
    Contract contract;
    Error ignored;
    return contract_read(metadata, scratch, &contract, &ignored) == SINTER_OK ? contract : (Contract){0};
}

bool terms_cut_retention(Arena *scratch, const Metadata *base, const Metadata *next) {
    Contract after = contract_in_force(scratch, next);
    if (!after.retention_ms)
        return false;
    Contract before = contract_in_force(scratch, base);
    return !before.retention_ms || after.retention_ms < before.retention_ms ||
           after.time->id != before.time->id;
}
