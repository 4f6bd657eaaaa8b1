// Indexes a schema's columns, and finds them.
#include "format/schema.h"

#include "base/suggest.h"

#include <stdlib.h>

enum { MAX_NAMES_MB = 16 }; // a name is repeated in the full name of each field beneath it

typedef struct SchemaName {
    const char *folded;
    const SchemaColumn *column;
} SchemaName;

typedef struct {
    Arena *arena;
    SchemaColumn *columns;
    size_t count, names_bytes;
} Walk;

static size_t count_fields(const Type *type) {
    size_t count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++)
        count += count_fields(&type->fields[i].type);
    return count;
}

static Status list_columns(Walk *walk, const Type *type, const SchemaColumn *parent, Error *err) {
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        SchemaColumn *column = &walk->columns[walk->count++];
        *column = (SchemaColumn){
            .field = field,
            .path = parent ? arena_printf(walk->arena, "%s.%s", parent->path, field->name) : field->name,
            .parent = parent,
            .position = i,
            .repeated = parent && (parent->repeated || type->kind != TYPE_STRUCT),
        };
        if (strlen(column->path) > SCHEMA_MAX_PATH_BYTES)
            return FAIL(err, SINTER_UNSUPPORTED, "the full name of field %d is longer than %d bytes",
                        field->id, SCHEMA_MAX_PATH_BYTES);
        walk->names_bytes += strlen(column->path);
        if (walk->names_bytes > MAX_NAMES_MB << 20)
            return FAIL(err, SINTER_UNSUPPORTED, "the full names of its fields add up to more than %d MB",
                        MAX_NAMES_MB);
        TRY(list_columns(walk, &field->type, column, err));
    }
    return SINTER_OK;
}

static const char *fold_case(Arena *arena, const char *name) {
    const char *at = name;
    while (*at && (uint8_t)*at < 0x80 && !g_ascii_isupper(*at))
        at++;
    if (!*at || !g_utf8_validate(name, -1, NULL))
        return name;
    g_autofree char *folded = g_utf8_casefold(name, -1);
    return arena_strdup(arena, folded);
}

static int compare_ids(const void *a, const void *b) {
    int32_t left = (*(const SchemaColumn *const *)a)->field->id;
    int32_t right = (*(const SchemaColumn *const *)b)->field->id;
    return (left > right) - (left < right);
}

static int compare_names(const void *a, const void *b) {
    const SchemaName *left = a, *right = b;
    int order = strcmp(left->folded, right->folded);
    return order ? order : (left->column > right->column) - (left->column < right->column);
}

Status schema_from_fields(Arena *arena, int32_t id, const Field *fields, size_t count, Schema *out,
                          Error *err) {
    Type root = type_of(TYPE_STRUCT);
    root.fields = fields;
    root.field_count = count;
    Walk walk = {.arena = arena, .columns = ARENA_NEW(arena, SchemaColumn, count_fields(&root))};
    TRY(list_columns(&walk, &root, NULL, err));

    const SchemaColumn **by_id = ARENA_NEW(arena, const SchemaColumn *, walk.count);
    SchemaName *by_name = ARENA_NEW(arena, SchemaName, walk.count);
    for (size_t i = 0; i < walk.count; i++) {
        by_id[i] = &walk.columns[i];
        by_name[i] = (SchemaName){fold_case(arena, walk.columns[i].path), &walk.columns[i]};
    }
    qsort((void *)by_id, walk.count, sizeof(const SchemaColumn *), compare_ids);
    qsort(by_name, walk.count, sizeof *by_name, compare_names);
    for (size_t i = 1; i < walk.count; i++)
        REQUIRE(by_id[i - 1]->field->id != by_id[i]->field->id, "field id %d is used by both '%s' and '%s'",
                by_id[i]->field->id, by_id[i - 1]->path, by_id[i]->path);
    *out = (Schema){id, root, walk.columns, walk.count, by_id, by_name};
    return SINTER_OK;
}

Status schema_project(Arena *arena, const Schema *schema, const int32_t *field_ids, size_t count, Schema *out,
                      Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    bool *taken = ARENA_NEW(scratch, bool, schema->root.field_count);
    Field *fields = ARENA_NEW(arena, Field, count);
    size_t field_count = 0;
    for (size_t i = 0; i < count; i++) {
        const SchemaColumn *column = schema_find_id(schema, field_ids[i]);
        if (!column)
            return FAIL(err, SINTER_INVALID, "schema %d has no field with id %d", schema->id, field_ids[i]);
        while (column->parent)
            column = column->parent;
        if (!taken[column->position])
            fields[field_count++] = *column->field;
        taken[column->position] = true;
    }
    return schema_from_fields(arena, schema->id, fields, field_count, out, err);
}

const SchemaColumn *schema_find_id(const Schema *schema, int32_t field_id) {
    size_t low = 0, high = schema->column_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const SchemaColumn *column = schema->by_id[middle];
        if (column->field->id == field_id)
            return column;
        if (column->field->id < field_id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static size_t first_name_from(const Schema *schema, const char *folded) {
    size_t low = 0, high = schema->column_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(schema->by_name[middle].folded, folded) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t column_depth(const SchemaColumn *column) {
    size_t depth = 0;
    for (; column; column = column->parent)
        depth++;
    return depth;
}

static Status no_such_column(const Schema *schema, const char *path, Error *err) {
    enum { NAMES_SHOWN = 12 };
    Suggestion suggestion = {.typed = path};
    for (size_t i = 0; i < schema->column_count; i++)
        suggest_consider(&suggestion, schema->columns[i].path);
    error_set(err, "there is no column '%.200s'", path);
    if (suggest_append(&suggestion, err))
        return SINTER_INVALID;
    const Type *root = &schema->root;
    for (size_t i = 0; i < root->field_count && i < NAMES_SHOWN; i++)
        error_append(err, "%s%.60s", i ? ", " : ". The columns are ", root->fields[i].name);
    if (root->field_count > NAMES_SHOWN)
        error_append(err, " and %zu more", root->field_count - NAMES_SHOWN);
    return SINTER_INVALID;
}

Status schema_find_path(const Schema *schema, const char *path, size_t depth, const SchemaColumn **out,
                        Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    const char *folded = fold_case(scratch, path);
    const SchemaColumn *best = NULL, *rival = NULL;
    int best_score = -1;
    for (size_t i = first_name_from(schema, folded);
         i < schema->column_count && strcmp(schema->by_name[i].folded, folded) == 0; i++) {
        const SchemaColumn *column = schema->by_name[i].column;
        int score = 2 * (strcmp(column->path, path) == 0) + (column_depth(column) == depth);
        if (score == best_score) {
            rival = column;
        } else if (score > best_score) {
            best = column;
            best_score = score;
            rival = NULL;
        }
    }
    if (!best)
        return no_such_column(schema, path, err);
    if (rival)
        return FAIL(err, SINTER_INVALID, "'%s' could be the column '%s' or '%s'. Type it as the schema does",
                    path, best->path, rival->path);
    *out = best;
    return SINTER_OK;
}

Status schema_find_name(const Schema *schema, const char *path, const SchemaColumn **out, Error *err) {
    return schema_find_path(schema, path, 1, out, err);
}

bool schema_has_name(const Schema *schema, const char *path) {
    g_autoptr(Arena) scratch = arena_new();
    const char *folded = fold_case(scratch, path);
    size_t first = first_name_from(schema, folded);
    return first < schema->column_count && strcmp(schema->by_name[first].folded, folded) == 0;
}
