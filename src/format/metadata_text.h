// format/metadata_text.h: walks JSON text without building a tree, checking its syntax on the way. After
// the first fault `failed` stays set and every loop ends. A cursor belongs to one thread at a time.
#pragma once
#include "base/base.h"

enum { JSON_TEXT_MAX_DEPTH = 512 };

typedef struct {
    const uint8_t *at, *end;
    int depth;
    bool at_first_item, failed;
} JsonCursor;

static inline JsonCursor json_cursor(Str text) {
    return (JsonCursor){.at = text.data, .end = text.data + text.size};
}

// Steps into the object or array that `bracket` opens, and returns where it starts.
const uint8_t *json_cursor_enter(JsonCursor *cursor, char bracket);
// Each stops before the next value, which the caller must consume, or steps out and returns false.
// A key is as it is spelled, without its quotes.
bool json_cursor_next_member(JsonCursor *cursor, Str *key);
bool json_cursor_next_element(JsonCursor *cursor);
// Consumes a value of any kind, and returns its text.
Str json_cursor_skip(JsonCursor *cursor);
// Consumes the next value only if it is null.
bool json_cursor_skip_null(JsonCursor *cursor);
// Whether all was well and only white space is left.
bool json_cursor_finish(JsonCursor *cursor);

// Each takes the text of a value, and fails if that is of another kind.
bool json_text_int(Str text, int64_t *out);
const char *json_text_string(Arena *arena, Str text);
