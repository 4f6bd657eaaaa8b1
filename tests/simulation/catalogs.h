// simulation/catalogs.h: the table's catalog. The product's catalog_open gives it, by the seed's choice: a
// pointer that catalog/pointer.h swaps, as in SQL catalogs and Glue, or a REST service. A table in a folder
// needs only the store.
#pragma once
#include "catalog/catalog.h"

#define WAREHOUSE "mem://bucket"
#define TABLE_FOLDER WAREHOUSE "/db/t"
#define TABLE_NAME ((TableName){"db", "t"})

// For those whose calls are undisturbed: the rival, and the REST service. Its loads cost nothing.
Catalog *catalogs_direct(void);
// What a command is given for the table.
const char *catalogs_table_argument(void);
