// server/buckets/shelf_parts.h: what the files of the shelf share. Private to this folder; the shelf's thread
// only.
#pragma once
#include "catalog/sql_items.h"
#include "format/metadata_folders.h"
#include "server/buckets/registry.h"
#include "server/buckets/shelf.h"

struct Shelf {
    Desk *desk;
    Arena *arena;
    Bucket bucket;
    const char *author;
    Catalog *catalog;
    Store *store;
    const SqlParts *sql;
    MetadataCache *cache;
    Snag snag;
    bool has_layout; // it holds TURN_OF_LAYOUT
    Claims claims;   // once they have been read during that turn
    bool has_claims, has_surveyed;
    Claims granted;           // during that turn, and not yet stored
    const char *chosen_place; // what shelf_place found free during it; or NULL
};

enum { ITEM_ANY = ITEM_TABLE | ITEM_VIEW | ITEM_BLANK | ITEM_LANCE };
enum { MAX_NAME_CHARACTERS = 255, MAX_LOCATION_CHARACTERS = 1000 }; // the widths of the layout's columns
enum { MAX_ATTEMPTS = 20 };                                         // against other programs

typedef VEC(Statement) Statements;

// ---- shelf.c

// return snagged(shelf, SNAG_EXISTS, FAIL(err, SINTER_EXISTS, ...));
static inline MUST_USE Status snagged(Shelf *shelf, Snag snag, Status status) {
    shelf->snag = snag;
    return status;
}

MUST_USE Status shelf_query(Shelf *shelf, Statement query, Rows *out, Error *err);
// One transaction, whose last statement must be one that `must_change`. If any such touches no row, nothing
// happens and it is SINTER_CONFLICT.
MUST_USE Status shelf_change(Shelf *shelf, Statements statements, Error *err);
// Each holds its turn until `holder` is freed. The layout's may be asked for again, and comes last.
MUST_USE Status shelf_hold_names(Shelf *shelf, Arena *holder, const TableName *names, size_t count,
                                 Error *err);
MUST_USE Status shelf_hold_layout(Shelf *shelf, Arena *holder, Error *err);
void shelf_note(Shelf *shelf, TableName name);
const char *shelf_label(Shelf *shelf, TableName name);
const char *shelf_number(Shelf *shelf, int64_t number);
int64_t shelf_now_ms(Shelf *shelf);
// A UUID that is the same whenever the text is.
const char *shelf_derived_id(Shelf *shelf, const char *text);

// Each result lives in the shelf's arena.
Metadata *shelf_keep(Shelf *shelf, Metadata *metadata); // takes the reference
Document shelf_document(Shelf *shelf, Metadata *metadata);
MUST_USE Status shelf_read_metadata(Shelf *shelf, const char *file, Metadata **out, Error *err);
// These two are for a file that a client names, and so pass by the cache.
MUST_USE Status shelf_read_named_metadata(Shelf *shelf, const char *file, Metadata **out, Error *err);
MUST_USE Status shelf_read_text(Shelf *shelf, const char *file, Document *out, Error *err);
// Names a table's or a view's next metadata file, but for its ending.
const char *shelf_next_stem(Shelf *shelf, const char *folder, const char *base_file);
MUST_USE Status shelf_write(Shelf *shelf, const char *file, Str bytes, Error *err);
MUST_USE Status shelf_flush(Shelf *shelf, Error *err);
// Removes a file that was written for a change, unless the change did or may have happened.
void shelf_discard(Shelf *shelf, const char *file, Status outcome);

// ---- records.c: items as the two tables hold them

typedef struct {
    Item item;
    bool is_aside;    // it is in sinter_items alone
    bool is_stored;   // sinter_items has a row of this name and id
    const char *uuid; // that its metadata gives; or NULL
    Folders folders;  // that it has or has had, beside the home of its metadata file
} Record;

#define AND_NAMED " AND table_namespace = ?2 AND table_name = ?3"

const char *item_kind_text(ItemKind kind); // as it is stored
// That of an item with this metadata file, or with this id and none.
const char *record_token(Shelf *shelf, const char *text);
// It is not described.
MUST_USE Status record_find(Shelf *shelf, TableName name, ItemKinds kinds, const char *token, Record *out,
                            Error *err);
// Describes every table that another program has changed, so that its folders are known.
MUST_USE Status records_catch_up(Shelf *shelf, Error *err);

// ---- descriptions.c

// What the metadata of a table or a view says about it.
typedef struct {
    const char *file, *uuid;
    Folders folders; // its location first
    int64_t first_ms, updated_ms;
} Outline;

Outline outline_of_table(Shelf *shelf, const Metadata *metadata);
MUST_USE Status outline_of_view(Shelf *shelf, const char *file, const json_t *metadata, Outline *out,
                                Error *err);

// `outline` is that of its current file, or NULL to read it if need be. If what was stored is out of date, it
// appends what would put that right to `repairs`, unless that is NULL.
MUST_USE Status record_describe(Shelf *shelf, Record *record, const Outline *outline, Statements *repairs,
                                Error *err);
// A described record that is in no table yet.
Record record_new(Shelf *shelf, TableName name, ItemKind kind);
// The same item after a commit.
Record record_after(Shelf *shelf, const Record *before, const Outline *outline);

// ---- record_statements.c

// Each appends statements, the last of which must change a row.
void record_insert(Shelf *shelf, const Record *record, Statements *out);
void record_replace(Shelf *shelf, const Record *before, const Record *after, Statements *out);
void record_guard(Shelf *shelf, const Record *record, Statements *out); // that it is as it was
void record_rename(Shelf *shelf, const Record *record, TableName to, Statements *out);
void record_delete(Shelf *shelf, const Record *record, Statements *out);

// ---- spaces.c

MUST_USE Status space_require(Shelf *shelf, const char *name, Error *err);
// Its property "location" if that is inside the bucket; or NULL.
MUST_USE Status space_location(Shelf *shelf, const char *name, const char **out, Error *err);

// ---- claims.c: which names and folders a client may have

// That the name fits the catalog, and means the same to the command line.
MUST_USE Status check_new_name(Shelf *shelf, TableName name, Error *err);
// That it is also free, and its namespace exists.
MUST_USE Status claim_name(Shelf *shelf, TableName name, Error *err);
// That a location is spelled plainly and lies inside the bucket.
MUST_USE Status check_inside(Shelf *shelf, const char *location, Error *err);
// That the folders of `next` which `base`, if any, lacks are inside the bucket and no other item's. If there
// are any, it takes the layout's turn.
MUST_USE Status claim_folders(Shelf *shelf, Arena *holder, TableName name, const Outline *base,
                              const Outline *next, Error *err);
// That a file is inside the bucket, and in no other item's folders.
MUST_USE Status check_not_anothers(Shelf *shelf, TableName name, const char *file, Error *err);
// The same for the manifest lists and statistics that `next` adds to `base`, which may be NULL.
MUST_USE Status check_references(Shelf *shelf, TableName name, const Metadata *base, const Metadata *next,
                                 Error *err);
// Whether a file's location begins with one of the folders' own.
bool folders_hold(Folders folders, const char *file);
