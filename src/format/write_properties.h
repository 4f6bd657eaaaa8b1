// format/write_properties.h: reads the table properties that say how files are written. A value that cannot
// be honoured is SINTER_UNSUPPORTED, naming the property. A reader belongs to one thread at a time.
#pragma once
#include "base/base.h"
#include "base/json.h"

typedef struct {
    Arena *arena;
    const json_t *json;     // the table's `properties` object, or NULL
    const char *key, *text; // of the last property found; the text without the spaces around it
} PropertyReader;

// A key is `prefix` and then `column`, which is "" for a property of the whole table.
bool property_find(PropertyReader *reader, const char *prefix, const char *column);
// These two are about the last one found. Letter case is ignored.
bool property_is(const PropertyReader *reader, const char *word);
MUST_USE Status property_refuse(const PropertyReader *reader, const char *expected, Error *err);

// These leave `*out` as it is when the property is not set.
MUST_USE Status property_read_integer(PropertyReader *reader, const char *prefix, const char *column,
                                      int64_t least, int64_t most, int64_t *out, Error *err);
MUST_USE Status property_read_boolean(PropertyReader *reader, const char *prefix, const char *column,
                                      bool *out, Error *err);
