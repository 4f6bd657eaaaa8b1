// table/sort/key_reader.h: reads the sort keys of rows. One thread at a time.
#pragma once
#include "table/segment_stream.h"
#include "table/sort/key_format.h"

// About what a row takes in keys and indices while it is sorted.
enum { SORT_BYTES_PER_ROW = 64 };

// Keys are Values, but the four bytes before one of varying width are not its length.
typedef struct {
    Context *context;
    const KeyFormat *format;
    LeafReader *leaves;
    LoadedColumn *column; // scratch
} KeyReader;

// One field of some rows: row i has the bytes of entry `picks[i]`.
typedef struct {
    Values entries;
    const uint32_t *picks;
    ValuesBuffer entry_buffer;
    Buffer pick_buffer;
} KeyPart;

KeyPart key_part_make(Budget *budget);
void key_part_clear(KeyPart *part);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyPart, key_part_clear)

MUST_USE Status key_reader_read_field(const KeyReader *reader, Segments rows, const KeyField *field,
                                      KeyPart *out, Error *err);
// A key for each row, in `buffer`.
MUST_USE Status key_reader_read(const KeyReader *reader, Segments rows, ValuesBuffer *buffer, Values *out,
                                Error *err);
// The partition of the row at `cursor`, in `arena`.
MUST_USE Status key_reader_partition(const KeyReader *reader, SegmentCursor cursor, Arena *arena,
                                     const Value **out, Error *err);

// Goes through a file's keys a block at a time.
typedef struct {
    SegmentCursor unread;
    int64_t block_rows;
    ValuesBuffer buffer;
    Values block;
    size_t next; // in the block
} KeyCursor;

KeyCursor key_cursor_make(Budget *budget, Source *source, int64_t block_rows);
void key_cursor_clear(KeyCursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyCursor, key_cursor_clear)

// Moves to the next block, which is empty at the end of the file.
MUST_USE Status key_cursor_fill(KeyCursor *cursor, const KeyReader *reader, Error *err);

// The next key, valid until the next call. Its `data` is NULL at the end.
static inline MUST_USE Status key_cursor_next(KeyCursor *cursor, const KeyReader *reader, Str *out,
                                              Error *err) {
    if (cursor->next == cursor->block.count)
        TRY(key_cursor_fill(cursor, reader, err));
    *out = cursor->block.count ? values_at(&cursor->block, cursor->next++) : (Str){0};
    return SINTER_OK;
}
