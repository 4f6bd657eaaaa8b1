// table/in_arena.h: gives a handle to an arena, which frees it. Each takes the caller's reference, and
// returns the handle. The arena's thread only.
#pragma once
#include "table/table.h"

Store *store_in_arena(Arena *arena, Store *store);
Metadata *metadata_in_arena(Arena *arena, Metadata *metadata);
Catalog *catalog_in_arena(Arena *arena, Catalog *catalog);
Table *table_in_arena(Arena *arena, Table *table);
