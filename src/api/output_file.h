// api/output_file.h: a local file that a user asked for, which appears whole or not at all. Until then, one
// of that name keeps its contents. A device or a pipe is simply written to. One thread at a time.
#pragma once
#include "base/base.h"

typedef struct OutputFile OutputFile;

MUST_USE Status output_file_open(const char *path, OutputFile **out, Error *err);
MUST_USE Status output_file_write(OutputFile *file, Str bytes, Error *err);
MUST_USE Status output_file_finish(OutputFile *file, Error *err);
void output_file_free(OutputFile *file); // discards what was written unless it was finished
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)
