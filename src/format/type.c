// The names of Iceberg's types.
#include "base/suggest.h"
#include "format/schema.h"

static const char *const TYPE_NAMES[] = {
    [TYPE_BOOLEAN] = "boolean",
    [TYPE_INT] = "int",
    [TYPE_LONG] = "long",
    [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",
    [TYPE_DECIMAL] = "decimal",
    [TYPE_DATE] = "date",
    [TYPE_TIME] = "time",
    [TYPE_TIMESTAMP] = "timestamp",
    [TYPE_TIMESTAMPTZ] = "timestamptz",
    [TYPE_TIMESTAMP_NS] = "timestamp_ns",
    [TYPE_TIMESTAMPTZ_NS] = "timestamptz_ns",
    [TYPE_STRING] = "string",
    [TYPE_UUID] = "uuid",
    [TYPE_FIXED] = "fixed",
    [TYPE_BINARY] = "binary",
    [TYPE_UNKNOWN] = "unknown",
    [TYPE_VARIANT] = "variant",
    [TYPE_GEOMETRY] = "geometry",
    [TYPE_GEOGRAPHY] = "geography",
    [TYPE_STRUCT] = "struct",
    [TYPE_LIST] = "list",
    [TYPE_MAP] = "map",
};

Type type_of(TypeKind kind) {
    return (Type){.kind = kind, .name = TYPE_NAMES[kind]};
}

static const char *skip_spaces(const char *at) {
    while (g_ascii_isspace(*at))
        at++;
    return at;
}

static bool take_mark(const char **at, char mark) {
    if (**at != mark)
        return false;
    *at = skip_spaces(*at + 1);
    return true;
}

static bool take_number(const char **at, int32_t *out) {
    if (!g_ascii_isdigit(**at))
        return false;
    char *end = NULL;
    guint64 number = g_ascii_strtoull(*at, &end, 10);
    *at = skip_spaces(end);
    *out = (int32_t)number;
    return number <= INT32_MAX;
}

static Status parse_decimal(Arena *arena, const char *name, const char *at, Type *type, Error *err) {
    REQUIRE(take_mark(&at, '(') && take_number(&at, &type->precision) && take_mark(&at, ',') &&
                take_number(&at, &type->scale) && take_mark(&at, ')') && !*at,
            "the type '%.100s' should look like decimal(9, 2)", name);
    REQUIRE(type->precision >= 1 && type->precision <= DECIMAL_MAX_PRECISION &&
                type->scale <= DECIMAL_MAX_PRECISION,
            "the type '%.100s' needs a precision from 1 to 38 and a scale of at most 38", name);
    type->name = arena_printf(arena, "decimal(%d, %d)", type->precision, type->scale);
    return SINTER_OK;
}

static Status parse_fixed(Arena *arena, const char *name, const char *at, Type *type, Error *err) {
    REQUIRE(take_mark(&at, '[') && take_number(&at, &type->length) && take_mark(&at, ']') && !*at &&
                type->length > 0,
            "the type '%.100s' should look like fixed[16]", name);
    type->name = arena_printf(arena, "fixed[%d]", type->length);
    return SINTER_OK;
}

// Without the spaces around it, or the quotes that PyIceberg adds. NULL if nothing is left.
static const char *bare_parameter(Arena *arena, const char *start, const char *end) {
    char *text = g_strstrip(arena_text(arena, (Str){(const uint8_t *)start, (size_t)(end - start)}));
    size_t size = strlen(text);
    if (size >= 2 && (text[0] == '\'' || text[0] == '"') && text[size - 1] == text[0]) {
        text[size - 1] = '\0';
        text++;
    }
    return *text ? text : NULL;
}

static Status parse_spatial(Arena *arena, const char *name, const char *at, Type *type, Error *err) {
    const char *end = strrchr(at, ')'), *comma = type->kind == TYPE_GEOGRAPHY ? strrchr(at, ',') : NULL;
    REQUIRE(*at == '(' && end && !*skip_spaces(end + 1), "the type '%.100s' should look like %s(srid:4326%s)",
            name, type->name, type->kind == TYPE_GEOGRAPHY ? ", spherical" : "");
    type->name = arena_printf(arena, "%s%s", type->name, at);
    type->crs = bare_parameter(arena, at + 1, comma ? comma : end);
    type->edges = comma ? bare_parameter(arena, comma + 1, end) : NULL;
    return SINTER_OK;
}

Status type_parse(Arena *arena, const char *name, Type *out, Error *err) {
    const char *word = skip_spaces(name);
    size_t word_size = strcspn(word, "([ \t");
    const char *rest = skip_spaces(word + word_size);
    Suggestion suggestion = {.typed = name};
    for (TypeKind kind = 0; kind < TYPE_STRUCT; kind++) {
        if (strlen(TYPE_NAMES[kind]) != word_size ||
            g_ascii_strncasecmp(word, TYPE_NAMES[kind], word_size) != 0)
            continue;
        *out = type_of(kind);
        if (kind == TYPE_DECIMAL)
            return parse_decimal(arena, name, rest, out, err);
        if (kind == TYPE_FIXED)
            return parse_fixed(arena, name, rest, out, err);
        if (!*rest)
            return SINTER_OK;
        if (type_is_spatial(out))
            return parse_spatial(arena, name, rest, out, err);
    }
    for (TypeKind kind = 0; kind < TYPE_STRUCT; kind++)
        suggest_consider(&suggestion, TYPE_NAMES[kind]);
    error_set(err, "'%.100s' is not a type of Iceberg versions 1 to 3", name);
    suggest_append(&suggestion, err);
    return SINTER_UNSUPPORTED;
}
