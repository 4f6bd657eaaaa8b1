#include "format/write_properties.h"

bool property_find(PropertyReader *reader, const char *prefix, const char *column) {
    if (json_object_size(reader->json) == 0)
        return false;
    g_autofree char *key = g_strconcat(prefix, column, NULL);
    const char *text = json_string_value(json_object_get(reader->json, key));
    if (text) {
        reader->key = arena_strdup(reader->arena, key);
        reader->text = g_strstrip(arena_strdup(reader->arena, text));
    }
    return text != NULL;
}

bool property_is(const PropertyReader *reader, const char *word) {
    return g_ascii_strcasecmp(reader->text, word) == 0;
}

Status property_refuse(const PropertyReader *reader, const char *expected, Error *err) {
    return FAIL(err, SINTER_UNSUPPORTED, "the table property %s is '%s', but must be %s", reader->key,
                reader->text, expected);
}

Status property_read_integer(PropertyReader *reader, const char *prefix, const char *column, int64_t least,
                             int64_t most, int64_t *out, Error *err) {
    gint64 value = 0;
    if (!property_find(reader, prefix, column))
        return SINTER_OK;
    if (!g_ascii_string_to_signed(reader->text, 10, least, most, &value, NULL))
        return property_refuse(reader,
                               arena_printf(reader->arena, "a whole number from %lld to %lld",
                                            (long long)least, (long long)most),
                               err);
    *out = value;
    return SINTER_OK;
}

Status property_read_boolean(PropertyReader *reader, const char *prefix, const char *column, bool *out,
                             Error *err) {
    if (!property_find(reader, prefix, column))
        return SINTER_OK;
    *out = property_is(reader, "true");
    return *out || property_is(reader, "false") ? SINTER_OK : property_refuse(reader, "true or false", err);
}
