// schedule/policy_properties.h: policies as table properties. No I/O; any thread may call.
#pragma once
#include "base/properties.h"
#include "schedule/policy.h"

// What a table that Sinter makes starts with. It belongs to `arena`.
json_t *policy_first_properties(Arena *arena);
// Checks a setting as it was typed, and puts it into `properties` as it is stored.
MUST_USE Status policy_put_property(Arena *arena, const Schema *schema, Property pair, json_t *properties,
                                    Error *err);
// SINTER_INVALID unless it is a key of a policy with a valid value. `schema` may be NULL.
MUST_USE Status policy_check_property(Arena *scratch, const char *property, const char *text,
                                      const Schema *schema, Error *err);
// Removes the key's property in every spelling, and then sets it to `text` unless that is NULL.
void policy_replace_property(json_t *properties, const PolicyKey *key, const char *text);
// SINTER_INVALID if it is an age under the floor that this process has for it.
MUST_USE Status policy_check_floor(const Setting *setting, Error *err);
