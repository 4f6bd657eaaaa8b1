#include "catalog/glue/entry.h"

#include "base/json.h"

enum { MAX_COMMENT_CHARACTERS = 255 };

const char *entry_metadata_file(const json_t *table) {
    const json_t *parameters = json_object_get(table, "Parameters");
    bool is_iceberg = g_ascii_strcasecmp(json_text_at(parameters, "table_type") ?: "", "iceberg") == 0;
    return is_iceberg ? json_text_at(parameters, "metadata_location") : NULL;
}

static const char *hive_name(const Type *type) {
    switch (type->kind) {
    case TYPE_LONG: return "bigint";
    case TYPE_TIME:
    case TYPE_UUID: return "string";
    case TYPE_TIMESTAMPTZ: return "timestamp";
    case TYPE_FIXED: return "binary";
    case TYPE_LIST: return "array";
    default: return type->name;
    }
}

// Engines go by the metadata file. These are for consoles, and for what lists columns through Glue.
static void append_hive_type(GString *out, const Type *type) {
    if (type->kind == TYPE_DECIMAL)
        g_string_append_printf(out, "decimal(%d,%d)", type->precision, type->scale);
    else
        g_string_append(out, hive_name(type));
    if (!type_is_nested(type))
        return;
    g_string_append_c(out, '<');
    for (size_t i = 0; i < type->field_count; i++) {
        g_string_append(out, i ? "," : "");
        if (type->kind == TYPE_STRUCT)
            g_string_append_printf(out, "%s:", type->fields[i].name);
        append_hive_type(out, &type->fields[i].type);
    }
    g_string_append_c(out, '>');
}

static json_t *column_of(const Field *field) {
    g_autoptr(GString) type = g_string_new(NULL);
    append_hive_type(type, &field->type);
    g_autofree char *comment = g_strdup(field->doc);
    for (char *at = comment; at && *at; at++) // Glue takes one line, without control characters
        if (g_ascii_iscntrl(*at) && *at != '\t')
            *at = ' ';
    if (comment && g_utf8_strlen(comment, -1) > MAX_COMMENT_CHARACTERS)
        *g_utf8_offset_to_pointer(comment, MAX_COMMENT_CHARACTERS) = '\0';
    return json_pack("{ss ss ss* s{so ss ss}}", "Name", field->name, "Type", type->str, "Comment", comment,
                     "Parameters", "iceberg.field.id", json_sprintf("%d", field->id),
                     "iceberg.field.optional", field->required ? "false" : "true", "iceberg.field.current",
                     "true");
}

// Glue folds the names of columns to lower case.
static json_t *comment_among(const json_t *columns, const char *name) {
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (g_ascii_strcasecmp(json_text_at(json_array_get(columns, i), "Name") ?: "", name) == 0)
            return json_object_get(json_array_get(columns, i), "Comment");
    return NULL;
}

// A comment that was made in Glue stays, unless the schema has its own.
static json_t *columns_of(const Metadata *metadata, const json_t *earlier) {
    json_t *columns = json_array();
    const Type *root = &metadata->schema->root;
    for (const Field *field = root->fields; field < root->fields + root->field_count; field++) {
        json_t *column = column_of(field), *comment = field->doc ? NULL : comment_among(earlier, field->name);
        if (comment)
            json_object_set(column, "Comment", comment);
        json_array_append_new(columns, column);
    }
    return columns;
}

json_t *entry_for_new_table(const char *name, const Metadata *metadata) {
    return json_pack("{ss ss s{ss ss} s{ss so}}", "Name", name, "TableType", "EXTERNAL_TABLE", "Parameters",
                     "table_type", "ICEBERG", "metadata_location", metadata->file, "StorageDescriptor",
                     "Location", metadata->location, "Columns", columns_of(metadata, NULL));
}

static void describe_changes(json_t *input, const Metadata *base, const Metadata *next) {
    json_auto_t *storage = json_copy(json_object_get(input, "StorageDescriptor")) ?: json_object();
    if (next->schema->id != base->schema->id)
        json_object_set_new(storage, "Columns", columns_of(next, json_object_get(storage, "Columns")));
    if (strcmp(next->location, base->location) != 0)
        json_object_set_new(storage, "Location", json_string(next->location));
    if (json_object_size(storage))
        json_object_set(input, "StorageDescriptor", storage);
}

json_t *entry_after_commit(const json_t *table, const Metadata *base, const Metadata *next) {
    // The other members of a Table are Glue's own.
    static const char *const KEPT[] = {
        "Name",      "Description",       "Owner",         "LastAccessTime",   "LastAnalyzedTime",
        "Retention", "StorageDescriptor", "PartitionKeys", "ViewOriginalText", "ViewExpandedText",
        "TableType"};
    json_t *parameters = json_copy(json_object_get(table, "Parameters"));
    json_auto_t *input = json_pack("{so}", "Parameters", parameters);
    for (size_t i = 0; i < G_N_ELEMENTS(KEPT); i++)
        if (json_object_get(table, KEPT[i]) && !json_is_null(json_object_get(table, KEPT[i])))
            json_object_set(input, KEPT[i], json_object_get(table, KEPT[i]));
    describe_changes(input, base, next);
    json_object_set_new(parameters, "previous_metadata_location", json_string(entry_metadata_file(table)));
    return json_object_set_new(parameters, "metadata_location", json_string(next->file)) ? NULL
                                                                                         : json_incref(input);
}
