#include "base/display.h"

static bool is_unsafe(gunichar c) {
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_iscntrl(c) || reorders || c == 0x2028 || c == 0x2029;
}

static size_t append_escape(GString *out, gunichar c, bool is_byte) {
    size_t before = out->len;
    if (c == '\n' || c == '\r' || c == '\t')
        g_string_append(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
    else
        g_string_append_printf(out, is_byte ? "\\x%02x" : "\\u%04x", c);
    return out->len - before;
}

size_t display_escape(GString *out, Str text) {
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        const char *start = (const char *)text.data + at;
        uint8_t byte = text.data[at];
        gunichar c = byte < 0x80 ? byte : g_utf8_get_char_validated(start, (gssize)(text.size - at));
        bool valid = c <= 0x10ffff;
        size_t length = valid ? (size_t)(g_utf8_next_char(start) - start) : 1;
        if (byte >= ' ' && byte < 0x7f) {
            g_string_append_c(out, (char)byte);
            width++;
        } else if (!valid || is_unsafe(c)) {
            width += append_escape(out, valid ? c : byte, length == 1);
        } else {
            g_string_append_len(out, start, (gssize)length);
            width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
        }
        at += length;
    }
    return width;
}

void display_sentence(GString *out, const char *note) {
    size_t start = out->len;
    for (const char *line = note; *line;) {
        size_t size = strcspn(line, "\n");
        g_string_append(out, line == note ? "" : "\n");
        display_escape(out, (Str){(const uint8_t *)line, size});
        line += size + (line[size] == '\n');
    }
    // A name keeps its letter case.
    if (note[strspn(note, G_CSET_a_2_z)] == ' ')
        out->str[start] = g_ascii_toupper(out->str[start]);
    g_string_append(out, g_str_has_suffix(out->str, ".") ? "\n" : ".\n");
}

const char *display_count(Arena *arena, int64_t count) {
    if (count > -1000 && count < 1000)
        return arena_printf(arena, "%d", (int)count);
    return arena_printf(arena, "%s,%03d", display_count(arena, count / 1000), ABS((int)(count % 1000)));
}

const char *display_size(Arena *arena, int64_t size_bytes) {
    if (size_bytes < 1024)
        return arena_printf(arena, "%d B", (int)MAX(size_bytes, 0));
    const char *prefix = "KMGTPE";
    double size = (double)size_bytes / 1024;
    for (; size >= 1023.95; prefix++)
        size /= 1024;
    int tenths = (int)(size * 10 + 0.5);
    return arena_printf(arena, "%d.%d %cB", tenths / 10, tenths % 10, *prefix);
}

const char *display_counted(Arena *arena, int64_t count, const char *noun) {
    return arena_printf(arena, "%s %s%s", display_count(arena, count), noun, count == 1 ? "" : "s");
}

const char *display_span(Arena *arena, int64_t duration_ms) {
    long long seconds = duration_ms / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (minutes < 2)
        return arena_printf(arena, "%lld s", seconds);
    if (hours < 2)
        return arena_printf(arena, "%lld min", minutes);
    return hours < 48 ? arena_printf(arena, "%lld h", hours) : display_counted(arena, hours / 24, "day");
}

const char *display_duration(Arena *arena, int64_t duration_ms) {
    long long seconds = duration_ms / 1000;
    if (seconds < 1)
        return arena_printf(arena, "%d ms", (int)duration_ms);
    if (seconds < 60)
        return arena_printf(arena, "%lld.%d s", seconds, (int)(duration_ms % 1000 / 100));
    if (seconds < 3600)
        return arena_printf(arena, "%lld min %lld s", seconds / 60, seconds % 60);
    return arena_printf(arena, "%lld h %lld min", seconds / 3600, seconds % 3600 / 60);
}
