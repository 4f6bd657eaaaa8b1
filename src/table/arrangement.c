#include "table/arrangement.h"

#include "base/json.h"

static bool is_term(const SortField *term, int32_t source_id, const Transform *transform) {
    return term->source_id == source_id && transform_equal(&term->transform, transform);
}

SortOrder partitioning_of(Arena *arena, const PartitionSpec *spec) {
    VEC(SortField) terms = {0};
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        Transform transform = transform_parse(arena_strdup(arena, field->transform.name));
        if (transform.kind != TRANSFORM_VOID) // which is how version 1 drops a field
            VEC_PUSH(arena, &terms, (SortField){field->source_id, transform, .nulls_first = true});
    }
    return (SortOrder){.fields = terms.items, .field_count = terms.count};
}

static bool has_term(SortOrder terms, int32_t source_id, const Transform *transform) {
    for (size_t i = 0; i < terms.field_count; i++)
        if (is_term(&terms.fields[i], source_id, transform))
            return true;
    return false;
}

bool partitioning_equal(SortOrder a, SortOrder b) {
    for (size_t i = 0; i < a.field_count; i++)
        if (!has_term(b, a.fields[i].source_id, &a.fields[i].transform))
            return false;
    return a.field_count == b.field_count;
}

const char *partitioning_time_unit(SortOrder terms, const Field *time) {
    static const char *const UNITS[] = {"hour", "day", "month", "year"};
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        Transform transform = transform_parse(UNITS[i]);
        if (has_term(terms, time->id, &transform))
            return UNITS[i];
    }
    return NULL;
}

SortOrder partitioning_with_time(Arena *arena, SortOrder terms, const Field *time, const char *unit) {
    if (g_strcmp0(partitioning_time_unit(terms, time), unit) == 0)
        return terms;
    VEC(SortField) changed = {0};
    if (unit)
        VEC_PUSH(arena, &changed, (SortField){time->id, transform_parse(unit), .nulls_first = true});
    for (size_t i = 0; i < terms.field_count; i++)
        if (terms.fields[i].source_id != time->id || !transform_is_of_time(&terms.fields[i].transform))
            VEC_PUSH(arena, &changed, terms.fields[i]);
    return (SortOrder){.fields = changed.items, .field_count = changed.count};
}

// ---- Specs as JSON

typedef struct {
    Arena *arena;
    const Schema *schema;
    const Metadata *base;
    json_t *fields;
    int64_t last_id;
} SpecDraft;

static const PartitionField *find_earlier(const Metadata *base, const SortField *term) {
    for (size_t i = base ? base->specs.count : 0; i-- > 0;)
        for (size_t j = 0; j < base->specs.items[i].field_count; j++) {
            const PartitionField *field = &base->specs.items[i].fields[j];
            if (is_term(term, field->source_id, &field->transform))
                return field;
        }
    return NULL;
}

// Engines put the fields of all specs in one struct, and let only an identity bear a column's name.
static bool is_name_taken(const SpecDraft *draft, const char *name, bool may_be_column) {
    for (size_t i = 0; i < json_array_size(draft->fields); i++)
        if (strcmp(json_text_at(json_array_get(draft->fields, i), "name"), name) == 0)
            return true;
    for (size_t i = 0; draft->base && i < draft->base->specs.count; i++)
        for (size_t j = 0; j < draft->base->specs.items[i].field_count; j++)
            if (strcmp(draft->base->specs.items[i].fields[j].name, name) == 0)
                return true;
    return !may_be_column && schema_has_name(draft->schema, name);
}

static const char *new_name(const SpecDraft *draft, const SortField *term) {
    TransformKind kind = term->transform.kind;
    const char *stem = schema_find_id(draft->schema, term->source_id)->path;
    if (kind != TRANSFORM_IDENTITY)
        stem = arena_printf(draft->arena, "%s_%s", stem,
                            kind == TRANSFORM_BUCKET     ? "bucket"
                            : kind == TRANSFORM_TRUNCATE ? "trunc"
                                                         : term->transform.name);
    const char *name = stem;
    for (int n = 2; is_name_taken(draft, name, kind == TRANSFORM_IDENTITY && name == stem); n++)
        name = arena_printf(draft->arena, "%s_%d", stem, n);
    return name;
}

static void add_field(SpecDraft *draft, int32_t source_id, int64_t id, const char *name,
                      const char *transform) {
    json_array_append_new(draft->fields, json_pack("{si sI ss ss}", "source-id", source_id, "field-id",
                                                   (json_int_t)id, "name", name, "transform", transform));
}

// Version 1 knows a field by its position, so none may move or go.
static void keep_positions(SpecDraft *draft, SortOrder terms) {
    const PartitionSpec *spec = draft->base->spec;
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        add_field(draft, field->source_id, field->field_id, field->name,
                  has_term(terms, field->source_id, &field->transform) ? field->transform.name : "void");
    }
}

static MUST_USE Status check_terms(const Schema *schema, SortOrder terms, Error *err) {
    TRY(sort_order_check(&terms, schema, err));
    for (size_t i = 0; i < terms.field_count; i++)
        for (size_t j = 0; j < i; j++)
            if (terms.fields[i].source_id == terms.fields[j].source_id &&
                transform_is_of_time(&terms.fields[i].transform) &&
                transform_is_of_time(&terms.fields[j].transform))
                return FAIL(err, SINTER_INVALID, "'%.200s' is partitioned by both %s and %s. Keep the finer",
                            schema_find_id(schema, terms.fields[i].source_id)->path,
                            terms.fields[j].transform.name, terms.fields[i].transform.name);
    return SINTER_OK;
}

Status partitioning_to_json(Arena *arena, const Schema *schema, SortOrder terms, const Metadata *base,
                            json_t **out, Error *err) {
    TRY(check_terms(schema, terms, err));
    *out = json_in_arena(arena, json_array());
    SpecDraft draft = {arena, schema, base, *out,
                       base ? MIN(metadata_last_partition_id(base), INT32_MAX)
                            : FIRST_PARTITION_FIELD_ID - 1};
    bool is_positional = base && base->format_version == 1;
    SortOrder present = is_positional ? partitioning_of(arena, base->spec) : (SortOrder){0};
    if (is_positional)
        keep_positions(&draft, terms);
    for (size_t i = 0; i < terms.field_count; i++) {
        const SortField *term = &terms.fields[i];
        const PartitionField *earlier = is_positional ? NULL : find_earlier(base, term);
        if (!has_term(present, term->source_id, &term->transform))
            add_field(&draft, term->source_id, earlier ? earlier->field_id : ++draft.last_id,
                      earlier ? earlier->name : new_name(&draft, term), term->transform.name);
    }
    return SINTER_OK;
}

json_t *sorting_to_json(Arena *arena, SortOrder order) {
    json_t *fields = json_in_arena(arena, json_array());
    for (size_t i = 0; i < order.field_count; i++) {
        const SortField *field = &order.fields[i];
        json_array_append_new(fields,
                              json_pack("{ss si ss ss}", "transform", field->transform.name, "source-id",
                                        field->source_id, "direction", field->descending ? "desc" : "asc",
                                        "null-order", field->nulls_first ? "nulls-first" : "nulls-last"));
    }
    return fields;
}
