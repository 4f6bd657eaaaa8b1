#include "base/json_load.h"

// Jansson 2.14 on 64 bits, with malloc's overhead. An item's share is of its array or its hash table.
enum { OBJECT_BYTES = 224, ARRAY_BYTES = 128, STRING_BYTES = 72, NUMBER_BYTES = 32, ITEM_BYTES = 16 };

const char JSON_TOO_LARGE[] = "parsed, its JSON would take more than 256 MB";
G_STATIC_ASSERT(JSON_MAX_TREE_MB == 256);

size_t json_tree_bytes(Str text) {
    size_t total = 0;
    bool in_number = false;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        bool is_digit = byte >= '0' && byte <= '9';
        if (byte == '"') {
            size_t start = at++;
            while (at < text.size && text.data[at] != '"')
                at += text.data[at] == '\\' ? 2 : 1;
            total += STRING_BYTES + at - start;
        } else if (is_digit) {
            total += in_number ? 0 : NUMBER_BYTES;
        } else {
            total += byte == '{' ? OBJECT_BYTES : byte == '[' ? ARRAY_BYTES : byte == ',' ? ITEM_BYTES : 0;
        }
        in_number = is_digit || (in_number && byte == '.');
    }
    return total;
}

json_t *json_load_bounded(Str text, size_t flags, json_error_t *problem) {
    if (json_tree_bytes(text) <= (size_t)JSON_MAX_TREE_MB << 20)
        return json_loadb((const char *)text.data, text.size, flags, problem);
    if (problem) {
        *problem = (json_error_t){0};
        g_strlcpy(problem->text, JSON_TOO_LARGE, sizeof problem->text);
    }
    return NULL;
}
