// store/entrances.h: a store that gets at some of its files with other credentials than at the rest.
#pragma once
#include "store/store.h"

typedef struct {
    const char *prefix;    // of locations, after the path maps; not necessarily a whole folder
    Properties properties; // in place of the store's own
    StoreAccess access;
} Entrance;
typedef VEC(Entrance) Entrances;

// As store_open. Each location goes by the longest prefix that it has, or else by `options`. It copies them.
MUST_USE Status store_open_with_entrances(Context *context, const StoreOptions *options, Entrances entrances,
                                          Store **out, Error *err);

// How much of `location` the prefix covers, taking s3a: and s3n: for s3:. -1 if it is not its prefix.
int entrance_match(const char *prefix, const char *location);
