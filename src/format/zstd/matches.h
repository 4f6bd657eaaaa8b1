// format/zstd/matches.h: where a Zstandard frame repeats itself, read without decompressing it. Any thread
// may call.
#pragma once
#include "base/base.h"

typedef struct {
    uint32_t at, size_bytes, offset;
} Match;

// Replaces the contents of `out` with the matches in order. `frame` needs BUFFER_SLACK_BYTES. They are hints:
// a malformed frame gives some that are wrong, or too few, and a later frame in `frame` gives none.
MUST_USE Status zstd_list_matches(Str frame, Buffer *out, Error *err);
