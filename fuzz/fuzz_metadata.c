// The scanner of JSON text agrees with Jansson, and metadata that is accepted survives a commit.
#include "format/metadata_apply.h"
#include "format/metadata_text.h"

static void check_scanner(Str text) {
    JsonCursor cursor = json_cursor(text);
    json_cursor_skip(&cursor);
    bool accepted = json_cursor_finish(&cursor);
    json_error_t fault;
    json_auto_t *tree =
        json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    // Jansson passes over some NUL bytes, and minds encodings and ranges, which are not syntax.
    if (tree && !memchr(text.data, 0, text.size))
        g_assert(accepted || cursor.depth > JSON_TEXT_MAX_DEPTH);
    if (!tree && accepted)
        g_assert(json_error_code(&fault) == json_error_invalid_utf8 ||
                 json_error_code(&fault) == json_error_numeric_overflow ||
                 memmem(text.data, text.size, "\\u", 2));
    int64_t number;
    if (json_is_integer(tree) && json_text_int(text, &number))
        g_assert(number == json_integer_value(tree));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size)
        check_scanner((Str){data, size});
    g_autoptr(Budget) budget = budget_new(16 << 20);
    {
        g_auto(Buffer) bytes = {.budget = budget};
        g_autoptr(Metadata) base = NULL, next = NULL;
        Error err;
        if (buffer_append(&bytes, data, size, &err) == SINTER_OK &&
            metadata_parse("v1.metadata.json", &bytes, &base, &err) == SINTER_OK &&
            metadata_apply(base, &(Commit){0}, &(ApplyOptions){budget}, &next, &err) == SINTER_OK) {
            g_assert(next->snapshots.count == base->snapshots.count);
            for (size_t i = 0; i < base->snapshots.count; i++)
                g_assert(str_equal(next->snapshots.items[i].text, base->snapshots.items[i].text));
        }
    }
    g_assert(budget_used_bytes(budget) == 0);
    return 0;
}
