// catalog/rest/rest.h: what the parts of the REST catalog share. The catalog's thread only. Functions that
// fill a slot of the driver have the contract of its namesake in catalog.h.
#pragma once
#include "catalog/driver.h"
#include "catalog/rest/access.h"

typedef struct {
    RestClient *client;
    Properties properties;    // ours, between the server's defaults and its overrides
    const char *root_url;     // up to and with the prefix
    const char *separator;    // between the levels of a namespace, percent-encoded
    const json_t *endpoints;  // those it serves; NULL if it does not say
    GHashTable *dotted_paths; // of listed namespaces that have a dot inside a level, by their names
    Accesses *accesses;
} RestCatalog;

#define TABLE_ENDPOINT "/v1/{prefix}/namespaces/{namespace}/tables/{table}"

// A JSON list in `arena`.
const json_t *rest_levels(Arena *arena, const char *space);
// The levels as one segment of a URL.
const char *rest_namespace_path(const RestCatalog *rest, Arena *arena, const json_t *levels);
const char *rest_namespace_url(const RestCatalog *rest, Arena *arena, const char *space);
const char *rest_table_url(const RestCatalog *rest, Arena *arena, TableName name);
// Whether the catalog itself, and no gateway, says that the table or its namespace is not there.
bool rest_is_missing(const RestCall *call);

// Takes the metadata out of the answer to a load or a commit. It is `known` if that has the same contents.
MUST_USE Status rest_take_metadata(const RestCatalog *rest, RestCall *call, Metadata *known, Metadata **out,
                                   Error *err);
// Loads the metadata alone, even in a run that was cancelled. It makes no suggestion for a missing table.
MUST_USE Status rest_reload(RestCatalog *rest, TableName name, Metadata *known, Metadata **out, Error *err);

MUST_USE Status rest_list(Catalog *self, Arena *arena, TableNames *out, Error *err);
MUST_USE Status rest_locate(Catalog *self, Arena *arena, TableNames names, Error *err);
MUST_USE Status rest_commit(Catalog *self, TableName name, Metadata *base, const Commit *commit,
                            Metadata **out, Error *err);
MUST_USE Status rest_try_commit(Catalog *self, TableName name, Error *err);
// `updates` are those that would make the table in a catalog of pointers.
MUST_USE Status rest_create(Catalog *self, TableName name, const json_t *updates, Metadata **out, Error *err);
MUST_USE Status rest_register(Catalog *self, TableName name, const char *metadata_file, Error *err);
MUST_USE Status rest_drop(Catalog *self, TableName name, Metadata *base, bool may_purge, Error *err);
MUST_USE Status rest_rename(Catalog *self, TableName from, TableName to, Error *err);
