#include "format/metadata_text.h"

#include <jansson.h>

static bool fail(JsonCursor *cursor) {
    cursor->failed = true;
    return false;
}

// The next byte that is not white space; 0 at the end or after a fault.
static inline uint8_t peek(JsonCursor *cursor) {
    for (; cursor->at < cursor->end && !cursor->failed; cursor->at++) {
        uint8_t byte = *cursor->at;
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')
            return byte;
    }
    return 0;
}

static inline bool take(JsonCursor *cursor, char byte) {
    if (peek(cursor) != (uint8_t)byte)
        return false;
    cursor->at++;
    return true;
}

static bool take_word(JsonCursor *cursor, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, word, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

// The first quote, backslash or control character, looking at eight bytes at a time.
static inline const uint8_t *find_special(const uint8_t *at, const uint8_t *end) {
    const uint64_t ones = 0x0101010101010101;
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_u64(at);
        uint64_t borrows = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t found = borrows & ~word & ones * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

// The length of the escape at `at`, or 0 if there is none.
static size_t escape_length(const uint8_t *at, const uint8_t *end) {
    if (end - at < 2 || at[0] != '\\' || !at[1])
        return 0;
    if (at[1] != 'u')
        return strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    for (int i = 2; i < 6; i++)
        if (end - at <= i || !g_ascii_isxdigit(at[i]))
            return 0;
    return 6;
}

static inline bool skip_string(JsonCursor *cursor) {
    if (!take(cursor, '"'))
        return fail(cursor);
    for (;;) {
        cursor->at = find_special(cursor->at, cursor->end);
        if (cursor->at < cursor->end && *cursor->at == '"')
            break;
        size_t length = escape_length(cursor->at, cursor->end);
        if (length == 0)
            return fail(cursor);
        cursor->at += length;
    }
    cursor->at++;
    return true;
}

static bool take_digits(JsonCursor *cursor) {
    const uint8_t *start = cursor->at;
    while (cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9')
        cursor->at++;
    return cursor->at > start;
}

static bool take_number(JsonCursor *cursor) {
    take_word(cursor, "-");
    if (!take_word(cursor, "0") && !take_digits(cursor))
        return false;
    if (take_word(cursor, ".") && !take_digits(cursor))
        return false;
    if (!take_word(cursor, "e") && !take_word(cursor, "E"))
        return true;
    if (!take_word(cursor, "+"))
        take_word(cursor, "-");
    return take_digits(cursor);
}

const uint8_t *json_cursor_enter(JsonCursor *cursor, char bracket) {
    peek(cursor);
    const uint8_t *start = cursor->at;
    if (!take(cursor, bracket) || ++cursor->depth > JSON_TEXT_MAX_DEPTH)
        fail(cursor);
    cursor->at_first_item = true;
    return start;
}

static inline bool next_item(JsonCursor *cursor, char closer) {
    bool first = cursor->at_first_item;
    cursor->at_first_item = false;
    if (take(cursor, closer)) {
        cursor->depth--;
        return false;
    }
    return !cursor->failed && (first || take(cursor, ',') || fail(cursor));
}

bool json_cursor_next_member(JsonCursor *cursor, Str *key) {
    if (!next_item(cursor, '}'))
        return false;
    peek(cursor);
    const uint8_t *quote = cursor->at;
    if (!skip_string(cursor))
        return false;
    *key = (Str){quote + 1, (size_t)(cursor->at - quote) - 2};
    return take(cursor, ':') || fail(cursor);
}

bool json_cursor_next_element(JsonCursor *cursor) {
    return next_item(cursor, ']');
}

Str json_cursor_skip(JsonCursor *cursor) {
    uint8_t first = peek(cursor);
    const uint8_t *start = cursor->at;
    if (first == '"') {
        skip_string(cursor);
    } else if (first == '{') {
        json_cursor_enter(cursor, '{');
        for (Str key; json_cursor_next_member(cursor, &key);)
            json_cursor_skip(cursor);
    } else if (first == '[') {
        json_cursor_enter(cursor, '[');
        while (json_cursor_next_element(cursor))
            json_cursor_skip(cursor);
    } else if (first >= 'a') {
        if (!take_word(cursor, "null") && !take_word(cursor, "true") && !take_word(cursor, "false"))
            fail(cursor);
    } else if (!first || !take_number(cursor)) {
        fail(cursor);
    }
    return (Str){start, cursor->failed ? 0 : (size_t)(cursor->at - start)};
}

bool json_cursor_skip_null(JsonCursor *cursor) {
    return peek(cursor) == 'n' && take_word(cursor, "null");
}

bool json_cursor_finish(JsonCursor *cursor) {
    peek(cursor);
    return !cursor->failed && cursor->at == cursor->end;
}

bool json_text_int(Str text, int64_t *out) {
    bool negative = text.size && text.data[0] == '-';
    int64_t value = 0;
    for (size_t i = negative; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *out = value;
    return text.size > negative;
}

const char *json_text_string(Arena *arena, Str text) {
    if (text.size < 2 || text.data[0] != '"')
        return NULL;
    if (!memchr(text.data, '\\', text.size))
        return arena_text(arena, (Str){text.data + 1, text.size - 2});
    json_auto_t *string = json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL);
    return arena_strdup(arena, json_string_value(string));
}
