// Text that parses as a value of any type prints as text that parses to the same value.
#include "support/formats.h"

static const char *const TYPES[] = {
    "boolean", "int",  "long",      "float",          "double", "decimal(9, 2)", "decimal(38, 38)",
    "date",    "time", "timestamp", "timestamptz_ns", "uuid",   "fixed[2]",      "binary"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_text(arena, (Str){data, size});
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        Type type = type_named(arena, TYPES[i]);
        Value value;
        if (value_from_bytes(&type, (Str){data, size}, &value))
            text_of(arena, &type, &value);
        Error err;
        if (value_parse(arena, &type, text, &value, &err) != SINTER_OK)
            continue;
        Value back = value_of(arena, &type, text_of(arena, &type, &value));
        g_assert_cmpint(value_compare(&type, &value, &back), ==, 0);
    }
    return 0;
}
