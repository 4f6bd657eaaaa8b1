// sql/engine/api.h: the core of DuckDB's second C API. Its packages have no header, so what we call is
// declared here. Any thread may call.
#pragma once
#include "base/loader.h"
#include "format/arrow/arrow.h"

// Handles. Each that a call gives is the caller's to destroy, unless its declaration says otherwise.
typedef struct DbEnvironment DbEnvironment;
typedef struct DbInstance DbInstance;
typedef struct DbConnection DbConnection;
typedef struct DbContext DbContext; // lent to callbacks
typedef struct DbFactory DbFactory; // borrowed; it makes types and values
typedef struct DbError DbError;
typedef struct DbType DbType;
typedef struct DbValue DbValue;
typedef struct DbName DbName;
typedef struct DbSchema DbSchema;
typedef struct DbStatements DbStatements;
typedef struct DbStatement DbStatement;
typedef struct DbResult DbResult;
typedef struct DbChunk DbChunk;
typedef struct DbVector DbVector; // borrowed from a chunk
typedef struct DbReplacement DbReplacement;
typedef struct DbLookup DbLookup; // lent to a replacement scan

typedef Str DbText; // laid out as DuckDB's strings are

// Data that DuckDB keeps for a callback. The functions are optional.
typedef struct {
    void *data;
    void (*destroy)(void *data);
    bool (*equals)(void *a, void *b);
} DbOpaque;

typedef struct {
    const void *values;
    const uint64_t *validity;  // or NULL
    const uint32_t *selection; // NULL once the vector is flattened
    uint64_t count;
} DbView;

// What nearly every call returns. The thousands of a failure are its family.
typedef int DbCode;
enum {
    DB_OK = 0,
    DB_FILE_NOT_FOUND = 1001,
    DB_IO_FAILED = 1004,
    DB_INVALID_INPUT = 2001,
    DB_OUT_OF_MEMORY = 3002,
    DB_MISSING_EXTENSION = 3005,
    DB_AUTOLOAD_FAILED = 3006,
    DB_PARSER_ERROR = 5001,
    DB_NOT_IMPLEMENTED = 5009,
    DB_INTERRUPTED = 8003,
};

// X(name, parameters) for duckdb_v2_name. A last `DbError **` may be NULL.
#define DB_FUNCTIONS(X)                                                                                      \
    X(error_info_get_code, DbError *, DbCode *out)                                                           \
    X(error_info_get_text, DbError *, DbText *borrowed)                                                      \
    X(error_info_get_raw_text, DbError *, DbText *borrowed)                                                  \
    X(error_info_set_code, DbError *, DbCode)                                                                \
    X(error_info_set_text, DbError *, const DbText *)                                                        \
    X(error_info_destroy, DbError **)                                                                        \
    X(environment_create, DbEnvironment **out, DbError **)                                                   \
    X(environment_destroy, DbEnvironment **)                                                                 \
    X(instance_create_with_options, DbEnvironment *, const DbText *names, const DbText *values,              \
      uint64_t count, DbInstance **out, DbError **)                                                          \
    X(instance_attach, DbInstance *, const DbText *name, const DbText *path, void *options, bool is_default, \
      DbError **)                                                                                            \
    X(instance_destroy, DbInstance **)                                                                       \
    X(connection_create, DbInstance *, DbConnection **out, DbError **)                                       \
    X(connection_interrupt, DbConnection *, DbError **)                                                      \
    X(connection_destroy, DbConnection **)                                                                   \
    X(connection_get_factory, DbConnection *, DbFactory **out, DbError **)                                   \
    X(context_get_factory, DbContext *, DbFactory **out, DbError **)                                         \
    X(factory_create_type_from_text, DbFactory *, const DbText *, DbType **out, DbError **)                  \
    X(logical_type_get_id, DbType *, int *out, DbError **)                                                   \
    X(logical_type_to_text, DbType *, char *out, uint64_t capacity, uint64_t *size, DbError **)              \
    X(logical_type_get_param_count, DbType *, uint64_t *out, DbError **)                                     \
    X(logical_type_get_param, DbType *, uint64_t index, DbText *borrowed_name, DbValue **out, DbError **)    \
    X(logical_type_destroy, DbType **)                                                                       \
    X(value_create_bigint, DbFactory *, int64_t, DbValue **out, DbError **)                                  \
    X(value_get_bigint, DbValue *, int64_t *out, DbError **)                                                 \
    X(value_get_type, DbValue *, DbType **out, DbError **)                                                   \
    X(value_destroy, DbValue **)                                                                             \
    X(qname_create, const DbText *parts, uint64_t count, DbName **out, DbError **)                           \
    X(qname_get_part_count, DbName *, uint64_t *out, DbError **)                                             \
    X(qname_get_part, DbName *, uint64_t index, DbText *borrowed, DbError **)                                \
    X(qname_destroy, DbName **)                                                                              \
    X(schema_get_count, DbSchema *, uint64_t *out, DbError **)                                               \
    X(schema_get_field, DbSchema *, uint64_t index, DbText *borrowed_name, DbType **borrowed, DbError **)    \
    X(schema_destroy, DbSchema **)                                                                           \
    X(statement_iterator_next, DbStatements *, DbStatement **out, DbError **)                                \
    X(statement_iterator_destroy, DbStatements **)                                                           \
    X(sql_statement_get_type, DbStatement *, int *out, DbError **)                                           \
    X(sql_statement_destroy, DbStatement **)                                                                 \
    X(statement_bind, DbConnection *, DbStatement *, DbSchema **out, DbSchema **parameters, DbError **)      \
    X(statement_execute, DbConnection *, DbStatement *, const DbText *names, DbValue *const *values,         \
      uint64_t count, DbResult **out, DbError **)                                                            \
    X(result_get_schema, DbResult *, DbSchema **out, DbError **)                                             \
    X(result_get_result_type, DbResult *, int *out, DbError **)                                              \
    X(result_fetch_chunk, DbResult *, DbChunk **out, DbError **)                                             \
    X(result_drain, DbResult *, uint64_t *rows_changed, DbError **)                                          \
    X(result_destroy, DbResult **)                                                                           \
    X(data_chunk_create, DbFactory *, DbType *const *, uint64_t count, DbChunk **out, DbError **)            \
    X(data_chunk_get_size, DbChunk *, uint64_t *out, DbError **)                                             \
    X(data_chunk_get_vector, DbChunk *, uint64_t index, DbVector **out, DbError **)                          \
    X(data_chunk_destroy, DbChunk **)                                                                        \
    X(vector_flatten, DbVector *, DbError **)                                                                \
    X(vector_get_view, DbVector *, DbView *out, DbError **)                                                  \
    X(vector_get_child, DbVector *, uint64_t index, DbVector **out, DbError **)                              \
    X(vector_cast, DbFactory *, DbVector *from, DbVector *to, int mode, bool *all, DbError **first,          \
      DbError **)                                                                                            \
    X(replacement_scan_create, DbFactory *, DbReplacement **out, DbError **)                                 \
    X(replacement_scan_set_callback, DbReplacement *, void (*)(DbLookup *, DbContext *, DbError **),         \
      DbError **)                                                                                            \
    X(replacement_scan_set_user_data, DbReplacement *, DbOpaque *, DbError **)                               \
    X(replacement_scan_get_user_data, DbLookup *, void **out, DbError **)                                    \
    X(replacement_scan_get_name, DbLookup *, DbName **out, DbError **)                                       \
    X(replacement_scan_set_function_name, DbLookup *, DbName *, DbError **)                                  \
    X(replacement_scan_add_named_argument, DbLookup *, const DbText *name, DbValue *, DbError **)            \
    X(replacement_scan_set_subquery, DbLookup *, const DbText *sql, DbError **)                              \
    X(replacement_scan_set_alias, DbLookup *, const DbText *, DbError **)                                    \
    X(replacement_scan_destroy, DbReplacement **)                                                            \
    X(connection_register_replacement_scan, DbConnection *, DbReplacement *, DbError **)

// For such a list: the members of a table of its functions, and with a Table in scope, its symbols.
#define DB_MEMBER(name, ...) DbCode (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
#define DB_SYMBOL(Table, name)                                                                               \
    { "duckdb_v2_" #name, offsetof(Table, name) }

typedef struct {
    DB_FUNCTIONS(DB_MEMBER)
} DbFunctions;

extern DbFunctions db; // once db_load has succeeded

// Without DuckDB, or with a version whose functions may differ from these, it is SINTER_UNSUPPORTED.
MUST_USE Status db_load(Error *err);
// Fills in another table of functions from the same library, after db_load.
MUST_USE Status db_load_more(const LoadedSymbol *symbols, size_t count, void *functions, Error *err);

DbCode db_parse_sql(DbConnection *connection, const char *sql, DbStatements **out, DbError **error);

Status db_status_of(DbCode code);
// The status for a call's `code`, with DuckDB's message. It destroys `*error`.
MUST_USE Status db_status(DbCode code, DbError **error, Error *err);

// TRY(DB(db.connection_create, instance, &connection)), with an `err` in scope.
#define DB(function, ...)                                                                                    \
    ({                                                                                                       \
        DbError *db_error_ = NULL;                                                                           \
        db_status(function(__VA_ARGS__, &db_error_), &db_error_, err);                                       \
    })

// Makes a callback fail, through the slot that it was given.
void db_fail_callback(DbError **slot, const char *message);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DB_CLEANUP(Handle, destroy)                                                                          \
    static inline void db_##destroy(Handle *handle) {                                                        \
        db.destroy(&handle);                                                                                 \
    }                                                                                                        \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Handle, db_##destroy)

DB_CLEANUP(DbError, error_info_destroy)
DB_CLEANUP(DbType, logical_type_destroy)
DB_CLEANUP(DbValue, value_destroy)
DB_CLEANUP(DbName, qname_destroy)
DB_CLEANUP(DbSchema, schema_destroy)
DB_CLEANUP(DbStatements, statement_iterator_destroy)
DB_CLEANUP(DbStatement, sql_statement_destroy)
DB_CLEANUP(DbResult, result_destroy)
DB_CLEANUP(DbChunk, data_chunk_destroy)
DB_CLEANUP(DbReplacement, replacement_scan_destroy)
// NOLINTEND(bugprone-macro-parentheses)
