// table/equality_join.h: finds the rows that the equality deletes of one scope with the same key columns
// delete, in one pass however many commits they come from. Any thread may call.
#pragma once
#include "table/delete_search.h"
#include "table/key_set.h"

// The data files that one list of delete files reaches.
typedef struct {
    FileList deletes; // as far as it reaches any
    VEC(Target *) targets;
    VEC(Age) reaches; // how many of `deletes` apply
} EqualityScope;

// Some key columns, however many scopes use them.
typedef struct {
    const Layout *layout;
    Binder *for_deletes, *for_data;
} KeyColumns;

typedef struct {
    const Search *search;
    const EqualityScope *scope;
    const KeyColumns *columns;
    VEC(const LiveFile *) deletes;
    VEC(Age) ages;       // theirs in the scope
    size_t key_count;    // as the manifests have it
    size_t memory_bytes; // that it may use
} JoinPlan;

// Adds to the sets of the scope's targets.
MUST_USE Status equality_join(const JoinPlan *plan, Error *err);
