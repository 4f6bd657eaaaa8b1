// archive/passage.h: one table of a job, as its source and its target now have it, and where its journal
// stands. One thread at a time.
#pragma once
#include "archive/target/destination.h"

typedef struct {
    Site *site;
    Arena *arena;
    const ArchiveTable *spec;
    const char *label;
    Columns columns; // the source's, in their own order
    Keyed source;    // without a condition until it is aimed
    bool must_sort;  // no index gives its rows in order of key
    Destination *destination;
    const JournalEntry *head; // as it was opened; or NULL
} Passage;

// What is wrong with the table is added to the site's problems, and then some parts of the passage may be
// missing: it has a destination only if it has all. It fails only in ways that may pass, or if it is
// cancelled.
MUST_USE Status passage_open(Site *site, Arena *arena, const ArchiveTable *spec, Passage *out, Error *err);
// Gives the source its condition and its partitions.
MUST_USE Status passage_aim(Passage *passage, const json_t *variables, Error *err);
// Adds to the site's problems and warnings what only trying statements can find.
void passage_vet(Passage *passage, const json_t *variables);
// SINTER_CONFLICT if the source's columns are no longer those of the passage. Ask once rows are read.
MUST_USE Status passage_check_columns(const Passage *passage, Link *link, Error *err);
// `status`, of reading rows; or SINTER_CONFLICT if that failed and the columns have changed.
MUST_USE Status passage_explain(const Passage *passage, Link *link, Status status, Error *err);
// Fails if one has come to refer to the source. It asks so seldom as to take a fiftieth of the time.
MUST_USE Status passage_check_foreign_keys(const Passage *passage, Link *link, Error *err);
// Whether the entry was written for this very source.
bool passage_owns(const Passage *passage, const JournalEntry *entry);
