#include "base/suggest.h"
#include "format/schema_text.h"
#include "sql/metadata/reading.h"
#include "table/in_arena.h"

static const MetadataTable *const KINDS[] = {
    &SNAPSHOTS_TABLE,     &FILES_TABLE,      &PARTITIONS_TABLE,   &MANIFESTS_TABLE,
    &HISTORY_TABLE,       &REFS_TABLE,       &PROPERTIES_TABLE,   &METADATA_LOG_TABLE,
    &ALL_MANIFESTS_TABLE, &DATA_FILES_TABLE, &DELETE_FILES_TABLE,
};

// Spark has these too.
static const char *const LACKING[] = {"entries",        "all_entries",      "all_files",
                                      "all_data_files", "all_delete_files", "position_deletes"};

// ---- Cells

Cell value_cell(Arena *arena, const Type *type, Value value) {
    const char *text = (const char *)value.bytes.data;
    if (!value.is_null && type->kind == TYPE_STRING && value.bytes.size &&
        !g_utf8_validate_len(text, value.bytes.size, NULL))
        value.bytes = str_of(arena_defer(arena, g_utf8_make_valid(text, (gssize)value.bytes.size), g_free));
    return (Cell){value};
}

Cell text_cell(Arena *arena, const char *text) {
    return text ? value_cell(arena, &(Type){TYPE_STRING}, (Value){.bytes = str_of(text)}) : NULL_CELL;
}

Cell time_cell(int64_t time_ms) {
    int64_t time_us;
    return __builtin_mul_overflow(time_ms, 1000, &time_us) ? NULL_CELL : integer_cell(time_us);
}

// ---- Rows

enum { MOST_COLUMNS = 64 };

bool reading_wants(const Reading *reading, const char *column) {
    const Type *row = &reading->schema->root;
    for (size_t i = 0; i < row->field_count; i++)
        if (strcmp(row->fields[i].name, column) == 0)
            return true;
    return false;
}

Status reading_add(Reading *reading, const Cell *row, Error *err) {
    Cell cells[MOST_COLUMNS], *next = cells;
    for (uint64_t left = reading->wanted; left; left &= left - 1)
        *next++ = row[__builtin_ctzll(left)];
    return listing_add(reading->listing, cells, err);
}

static Status take_step(void *user, G_GNUC_UNUSED Listing *listing, bool *is_done, Error *err) {
    Reading *reading = user;
    arena_reset(reading->scratch);
    TRY(reading->subject->kind->step(reading, is_done, err), "reading the metadata of %s",
        reading->subject->table->label);
    reading->step++;
    return SINTER_OK;
}

static Status open_rows(const Relation *self, uint64_t columns, RowStream **out, Error *err) {
    const Subject *subject = self->user;
    g_autoptr(Arena) arena = arena_new();
    VEC(Field) fields = {0};
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    Reading *reading = ARENA_NEW(arena, Reading, 1);
    *reading = (Reading){subject, arena, arena_child(arena), schema, columns ?: 1};
    for (uint64_t left = reading->wanted; left; left &= left - 1)
        VEC_PUSH(arena, &fields, self->schema->root.fields[__builtin_ctzll(left)]);
    TRY(schema_from_fields(arena, 0, fields.items, fields.count, schema, err));
    TRY(listing_new(subject->table->context, arena, schema, &reading->listing, err));
    *out = listing_stream(reading->listing, take_step, reading);
    (void)g_steal_pointer(&arena);
    return SINTER_OK;
}

// ---- Relations

static MUST_USE Status build_schema(Arena *arena, Subject *subject, Schema *out, Error *err) {
    Schema fixed;
    VEC(Field) fields = {0};
    TRY(schema_text_parse(arena, subject->kind->columns, &fixed, err));
    int32_t last_id = (int32_t)fixed.column_count;
    subject->partition = partition_struct_of(arena, subject->metadata, &last_id);
    for (size_t i = 0; i < fixed.root.field_count; i++) {
        Field field = fixed.root.fields[i];
        if (strcmp(field.name, "partition") == 0)
            field.type = subject->partition.type;
        else if (strcmp(field.name, "data") == 0)
            field.type = column_ranges_type(arena, subject, &last_id);
        if (field.type.kind != TYPE_STRUCT || field.type.field_count)
            VEC_PUSH(arena, &fields, field);
    }
    return schema_from_fields(arena, 0, fields.items, fields.count, out, err);
}

static MUST_USE Status open_table(SqlSession *session, const MetadataTable *kind, const Relation *base,
                                  Relation **out, Error *err) {
    Arena *arena = session->statement_arena;
    if (!base->table)
        return FAIL(err, SINTER_INVALID, "nothing has been written to %s yet, so it has no metadata",
                    base->label);
    Subject *subject = ARENA_NEW(arena, Subject, 1);
    Schema *schema = ARENA_NEW(arena, Schema, 1);
    // The statement may commit to the table while it reads this, which must go on seeing one version.
    Table *table = ARENA_NEW(arena, Table, 1);
    *table = *base->table;
    *subject = (Subject){kind, table, metadata_in_arena(arena, metadata_ref(table->metadata))};
    TRY(scan_choose_snapshot(subject->metadata, base->snapshot, &subject->snapshot, &subject->schema, err));
    TRY(build_schema(arena, subject, schema, err));
    *out = ARENA_NEW(arena, Relation, 1);
    **out = (Relation){arena_printf(arena, "%s$%s", base->label, kind->name),
                       base->table,
                       .snapshot = base->snapshot,
                       .schema = schema,
                       .open_rows = open_rows,
                       .user = subject};
    return SINTER_OK;
}

// ---- Names

typedef struct {
    SqlName base;
    const char *suffix;        // NULL if the name cannot be that of a metadata table
    const MetadataTable *kind; // NULL if there is none of that name
} Split;

static Split split(Arena *arena, SqlName name) {
    const char *last = name.parts.items[name.parts.count - 1], *mark = strrchr(last, '$');
    bool is_trinos = mark && mark > last;
    Split out = {{.place = name.place}, is_trinos ? mark + 1 : NULL};
    for (size_t i = 0; i + 1 < name.parts.count; i++)
        VEC_PUSH(arena, &out.base.parts, name.parts.items[i]);
    if (is_trinos)
        VEC_PUSH(arena, &out.base.parts,
                 arena_text(arena, (Str){(const uint8_t *)last, (size_t)(mark - last)}));
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS) && out.base.parts.count; i++)
        if (g_ascii_strcasecmp(KINDS[i]->name, out.suffix ?: last) == 0)
            out.kind = !is_trinos && KINDS[i] == &PARTITIONS_TABLE ? &SPARK_PARTITIONS_TABLE : KINDS[i];
    for (size_t i = 0; i < G_N_ELEMENTS(LACKING) && out.base.parts.count && !is_trinos; i++)
        if (g_ascii_strcasecmp(LACKING[i], last) == 0)
            out.suffix = last;
    out.suffix = out.kind ? out.kind->name : out.suffix;
    return out;
}

static MUST_USE Status refuse_suffix(const char *label, const char *suffix, Error *err) {
    Suggestion suggestion = {.typed = suffix};
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        suggest_consider(&suggestion, KINDS[i]->name);
    error_set(err, "%s has no metadata table '%.100s'", label, suffix);
    if (!suggest_append(&suggestion, err))
        for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
            error_append(err, "%s %s", i ? "," : ". There are", KINDS[i]->name);
    return SINTER_NOT_FOUND;
}

// The table may itself have a name such as shop.files. The limit on parts bounds the search for that.
Status metadata_table_find(SqlSession *session, SqlName name, Travel travel, Relation **out, Error *err) {
    enum { MOST_PARTS = 16 };
    const char *last = name.parts.items[name.parts.count - 1];
    if (name.parts.count > MOST_PARTS || strchr(last, '$') != strrchr(last, '$'))
        return SINTER_NOT_FOUND;
    Split parts = split(session->statement_arena, name);
    if (!parts.suffix)
        return SINTER_NOT_FOUND;
    Relation *base;
    Error error;
    Status status = relation_find(session, parts.base, travel, &base, &error);
    // A missing shop.files is more likely a table than the files of default.shop.
    if (status == SINTER_NOT_FOUND && !strchr(last, '$') && name.parts.count == 2)
        return status;
    if (status != SINTER_OK)
        return FAIL(err, status, "%s", error.message);
    if (base->open_rows)
        return SINTER_NOT_FOUND;
    return parts.kind ? open_table(session, parts.kind, base, out, err)
                      : refuse_suffix(base->label, parts.suffix, err);
}
