// api/demo_table.h: a made-up table of web events, as fragmented as a streaming writer would leave it.
#pragma once
#include "table/table.h"

enum { DEMO_COMMITS = 50, DEMO_FILES_PER_COMMIT = 20 };

// Creates and fills it, reporting progress as "creating". SINTER_EXISTS if the name is taken.
MUST_USE Status demo_table_create(Catalog *catalog, TableName name, Table **out, Error *err);
