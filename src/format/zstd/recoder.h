// format/zstd/recoder.h: compresses content that is mostly pieces of what an earlier frame holds, by using
// that frame's matches again. Searching for them is two thirds of compressing. Each is compared with the new
// content, so wrong pieces or a wrong frame can only make the result larger. One thread at a time.
#pragma once
#include "base/base.h"

// Bytes at `from` in the earlier content, and at `to` in the new.
typedef struct {
    uint32_t from, to, size_bytes;
} Piece;

typedef struct {
    Str frame;           // the earlier one
    const Piece *pieces; // in the order of `to`
    size_t piece_count;
} Precedent;

typedef struct {
    Buffer matches, stretches, lookup, literals, sequences;
} Recoder;

Recoder recoder_make(Budget *budget);
void recoder_clear(Recoder *recoder);

// Replaces the contents of `out` with one frame. `content` is at most ZSTD_FRAME_MOST_BYTES, and so is the
// earlier content; it and the earlier frame need BUFFER_SLACK_BYTES.
MUST_USE Status recoder_compress(Recoder *recoder, Str content, Precedent precedent, Buffer *out, Error *err);
