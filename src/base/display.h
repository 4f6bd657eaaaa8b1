// base/display.h: text for people at a terminal. Any thread may call.
#pragma once
#include "base/base.h"

// Appends `text` with whatever could drive a terminal or reorder a line, and bytes that are not UTF-8,
// written as \n, \x1b or \u202e. Returns the columns that it takes up.
size_t display_escape(GString *out, Str text);
// Appends a note as a sentence and a line, escaped but for its own line breaks.
void display_sentence(GString *out, const char *note);

const char *display_count(Arena *arena, int64_t count);                     // "1,234,567"
const char *display_counted(Arena *arena, int64_t count, const char *noun); // "1 file", "2,000 files"
const char *display_size(Arena *arena, int64_t size_bytes);      // "812 B", "1.5 MB", in powers of 1024
const char *display_duration(Arena *arena, int64_t duration_ms); // "40 ms", "2.5 s", "3 min 20 s"
const char *display_span(Arena *arena, int64_t duration_ms);     // roughly: "40 s", "3 h", "12 days"
