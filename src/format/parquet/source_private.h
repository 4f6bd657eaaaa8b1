// format/parquet/source_private.h: an open file, as the readers of its columns see it.
#pragma once
#include "format/parquet/binding.h"
#include "format/parquet/footer.h"
#include "format/parquet/source.h"

// The start of a data page, which lets a later range of the same chunk skip what came before.
typedef struct {
    int64_t offset_bytes, levels_before, rows_before;
} Bookmark;

struct Source {
    Store *store;
    const Layout *layout;
    SourceFile file;
    const Binding *binding;
    Footer footer;
    Buffer first_rows; // of int64_t: the position where each row group starts, if there are several
    Buffer bytes;      // the whole file; or nothing, if it is read as needed
    int64_t file_bytes, data_end_bytes;
    GMutex lock;
    GHashTable *bookmarks; // by ChunkInfo; made when first needed
};

// The furthest bookmark that is not past `row`; all zeros if there is none.
Bookmark source_find_bookmark(Source *source, const ChunkInfo *chunk, int64_t row);
void source_set_bookmark(Source *source, const ChunkInfo *chunk, Bookmark bookmark);
