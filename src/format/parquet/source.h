// format/parquet/source.h: data and delete files read as a table's schema sees them. Whatever wrote a file
// and however the schema has changed since, its leaves arrive with the Layout's types and levels. Opening an
// ORC or Avro file decodes all of it, into scratch Parquet that has the layout's columns. Messages name the
// file, and the column where there is one.
#pragma once
#include "format/data_file.h"
#include "format/parquet/batch.h"
#include "format/position_set.h"
#include "format/value.h"
#include "store/read_ahead.h"

// Opens files for one layout, remembering how each file schema it has met binds to it. Any thread may call.
typedef struct Binder Binder;
// An open file: its footer, and all its bytes if it is small. Any thread may read it. It must not outlive
// its Binder, nor what its SourceFile points to.
typedef struct Source Source;
// Decodes one leaf at a time, and keeps its buffers from one to the next. One thread at a time.
typedef struct LeafReader LeafReader;

typedef struct {
    const char *location;
    int64_t size_bytes, record_count; // as the manifest has them: hints
    const ConstantColumns *constants; // or NULL
    const PositionSet *deleted;       // rows that every reader leaves out; or NULL
    // For the columns of metadata_columns.h: what the first row has unless the file says otherwise.
    OptionalInt first_row_id; // without one, rows that store no lineage have none
    int64_t sequence_number, first_position;
    FileFormat format; // a hint, like the size: the file's own first bytes decide
} SourceFile;

typedef struct {
    size_t row_group;
    int64_t first_row, row_count; // within the row group, deleted rows included
} RowRange;

// Rows to leave out. Position 0 of the set stands for `first_position` in the file.
typedef struct {
    const PositionSet *dropped; // or NULL
    int64_t first_position;
} RowMask;

// `mapping` may be NULL. `table_schema` is the whole schema when `layout` has only some of its columns.
Binder *binder_new(Context *context, Store *store, const Layout *layout, const Schema *table_schema,
                   const NameMapping *mapping);
void binder_free(Binder *binder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binder, binder_free)
// Frees it with the arena. Returns `binder`.
Binder *binder_in_arena(Arena *arena, Binder *binder);

// Limits the memory of chunk_fetch.h for all its sources, which is at first a quarter of what is free.
void binder_limit_fetching(Binder *binder, size_t most_bytes);
// Its sources keep their footers for row_prune.h.
void binder_keep_footers(Binder *binder);

// An encrypted file, or one whose columns cannot be read as the table's, is SINTER_UNSUPPORTED.
MUST_USE Status source_open(Binder *binder, const SourceFile *file, Source **out, Error *err);
// The read that opening a file starts with, which for a small file is the only one.
ReadRequest source_first_read(const Binder *binder, const char *location, int64_t size_bytes);
// source_open, where that is the `index`th read of `ahead`.
MUST_USE Status source_open_ahead(Binder *binder, const SourceFile *file, ReadAhead *ahead, size_t index,
                                  Source **out, Error *err);
// SINTER_UNSUPPORTED, with a message that does not name it, if an ORC or Avro file cannot be opened, or if a
// copy of its rows would lose part of a value or settle one that engines disagree on. It decodes only dates
// and timestamps.
MUST_USE Status source_check_copyable(Binder *binder, const SourceFile *file, ReadAhead *ahead, size_t index,
                                      Error *err);

typedef struct {
    const Binder *binder;
    const SourceFile *files;
    size_t count;
} SourceList;

// Of the files' first reads. Borrows `list`.
ReadAhead *source_read_ahead(const SourceList *list);

// Sources are counted: each of these needs a source_free of its own.
Source *source_share(Source *source);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

int64_t source_file_bytes(const Source *source);
size_t source_row_group_count(const Source *source);
int64_t source_row_count(const Source *source, size_t row_group);
// The position in the file of the row group's first row.
int64_t source_first_row(const Source *source, size_t row_group);
int64_t source_total_rows(const Source *source);
// As its SourceFile has them.
RowMask source_deleted_rows(const Source *source);
// How many of these rows are not deleted, and so how many a reader delivers.
int64_t source_live_rows(const Source *source, RowRange rows);
// The same by a mask.
int64_t source_kept_rows(const Source *source, RowRange rows, RowMask mask);
size_t source_memory_bytes(const Source *source);
// About what that will be, before the file is opened.
size_t source_expected_memory_bytes(const Binder *binder, const SourceFile *file);

typedef struct {
    int64_t compressed_bytes, uncompressed_bytes;
    Codec codec;
} StoredSize;

// Whether the file has a column for the leaf.
bool source_has_leaf(const Source *source, size_t leaf);
// What a leaf takes in one row group of the file: nothing, if the file lacks it.
StoredSize source_leaf_size(const Source *source, size_t row_group, size_t leaf);

// Readers on one thread may share `codecs`.
LeafReader *leaf_reader_new(Budget *budget, Codecs *codecs);
void leaf_reader_free(LeafReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LeafReader, leaf_reader_free)

// Points the reader at some rows of the layout's `leaf`th leaf.
void leaf_reader_start(LeafReader *reader, Source *source, size_t leaf, RowRange rows);
// The same, leaving out the mask's rows in place of the deleted ones. A page that has only such rows may be
// passed over unchecked.
void leaf_reader_start_masked(LeafReader *reader, Source *source, size_t leaf, RowRange rows, RowMask mask);
// The next batch, valid until the next call; `level_count` is 0 at the end. By then exactly the live rows of
// those asked for have been delivered, or the file has been reported corrupt.
MUST_USE Status leaf_reader_next(LeafReader *reader, LeafBatch *out, Error *err);
