// catalog/sql_items.h: the table in which `sinter serve` keeps what the JDBC layout has no place for. Other
// programs ignore it. One thread at a time.
//
// A row that is `aside` is an item in its own right, such as a Lance table. Any other row only describes the
// row of that name in iceberg_tables, and is out of date if another program has changed that since.
#pragma once
#include "catalog/catalog.h"
#include "catalog/sql_layout.h"
#include "store/places.h"

typedef struct {
    Database *database;
    SqlLayout layout;
    const char *name;
} SqlParts;

// NULL unless it is a SQL catalog.
const SqlParts *sql_catalog_parts(const Catalog *catalog);

MUST_USE Status sql_items_create(const SqlParts *sql, Arena *arena, Error *err);
// Appends the items that are aside.
MUST_USE Status sql_items_list_aside(const SqlParts *sql, Arena *arena, ForeignTables *out, Error *err);

// A folder that an item of any kind keeps files in, or did.
typedef struct {
    TableName name;
    const char *path; // as in an Area
} Claim;

typedef VEC(Claim) Claims;

// Appends those of every item. It reads no metadata.
MUST_USE Status sql_items_claims(const SqlParts *sql, Places *places, Arena *arena, Claims *out, Error *err);
