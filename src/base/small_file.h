// base/small_file.h: reads a file that a user names, such as a key, which may be a pipe. Any thread may call.
#pragma once
#include "base/base.h"

// A longer file gives its first `most_bytes` + 1, for the caller to refuse. A NUL follows the bytes.
MUST_USE Status small_file_read(Arena *arena, const char *path, size_t most_bytes, Str *out, Error *err);
