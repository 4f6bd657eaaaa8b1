// The names of tables, and of their metadata files.
#include "catalog/driver.h"

enum { MAX_VERSION_DIGITS = 15 };

Status table_name_parse(Arena *arena, const char *text, TableName *out, Error *err) {
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GString) plain = g_string_new(NULL);
    size_t name_start = 0;
    bool has_empty_part = false;
    char quote = '\0';
    for (const char *at = g_strstrip(copy); *at; at++) {
        if (quote ? *at == quote : *at == '`' || *at == '"') {
            quote = quote ? '\0' : *at;
            continue;
        }
        if (*at == '.' && !quote) {
            has_empty_part |= plain->len == name_start;
            name_start = plain->len + 1;
        }
        g_string_append_c(plain, *at);
    }
    if (quote || has_empty_part || plain->len == name_start || !g_utf8_validate(plain->str, -1, NULL))
        return FAIL(err, SINTER_INVALID, "'%s' is not a table's name; write namespace.table", text);
    out->space = arena_text(arena, (Str){(const uint8_t *)plain->str, name_start ? name_start - 1 : 0});
    out->name = arena_strdup(arena, plain->str + name_start);
    return SINTER_OK;
}

const char *table_name_text(Arena *arena, TableName name) {
    const char *quote = strchr(name.name, '.') ? "`" : "";
    return arena_printf(arena, "%s%s%s%s%s", name.space, name.space[0] ? "." : "", quote, name.name, quote);
}

bool is_metadata_file(const char *location) {
    return g_str_has_suffix(location, ".metadata.json") || g_str_has_suffix(location, ".metadata.json.gz");
}

MetadataName metadata_name_parse(const char *name) {
    const char *digits = name + (name[0] == 'v'), *rest = digits + strspn(digits, "0123456789");
    if (rest == digits || rest - digits > MAX_VERSION_DIGITS || !is_metadata_file(name))
        return (MetadataName){NAME_OTHER};
    int64_t version = g_ascii_strtoll(digits, NULL, 10);
    if (name[0] != 'v')
        return (MetadataName){rest[0] == '-' ? NAME_OF_CATALOG : NAME_OTHER, version};
    bool plain = strcmp(rest, ".metadata.json") == 0 || strcmp(rest, ".gz.metadata.json") == 0 ||
                 strcmp(rest, ".metadata.json.gz") == 0;
    return (MetadataName){plain ? NAME_OF_FOLDER : NAME_OTHER, version};
}
