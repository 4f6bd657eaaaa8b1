#include "api/selection.h"

#include "api/result.h"
#include "table/in_arena.h"

static bool is_pattern(const char *text) {
    return !table_argument_is_location(text) && strpbrk(text, "*?");
}

// Commas part patterns too.
static Globs patterns_in(Arena *arena, const Arguments *arguments, const char *name) {
    Globs globs = {0};
    const Argument *argument =
        parameters_find(arguments->parameters, name) ? arguments_get(arguments, name) : NULL;
    for (size_t i = 0; argument && i < argument->names.count; i++) {
        g_auto(GStrv) parts = g_strsplit(argument->names.items[i], ",", -1);
        for (char **part = parts; *part; part++)
            if (*g_strstrip(*part))
                VEC_PUSH(arena, &globs, arena_strdup(arena, *part));
    }
    return globs;
}

// A pattern that excludes nothing is probably mistyped, and its tables would be worked on.
static void warn_of_idle_patterns(Context *context, Arena *arena, Globs patterns, TableNames all) {
    for (size_t i = 0; i < patterns.count; i++) {
        bool matches = false;
        for (size_t j = 0; j < all.count && !matches; j++)
            matches = g_pattern_match_simple(patterns.items[i], table_name_text(arena, all.items[j]));
        if (!matches)
            context_warn(context, "no table matches '%s'", patterns.items[i]);
    }
}

static MUST_USE Status select_many(sinter_lake *lake, Arena *arena, const Arguments *arguments,
                                   Selection *out, Error *err) {
    const char *pattern = arguments_get(arguments, "table")->text;
    Globs include = patterns_in(arena, arguments, "include"),
          exclude = patterns_in(arena, arguments, "exclude");
    TableNames all = {0};
    TRY(catalog_open(lake->context, &lake->catalog, &out->catalog, err));
    catalog_in_arena(arena, out->catalog);
    TRY(catalog_list(out->catalog, arena, &all, err));
    warn_of_idle_patterns(lake->context, arena, include, all);
    warn_of_idle_patterns(lake->context, arena, exclude, all);
    bool has_match = false;
    for (size_t i = 0; i < all.count; i++) {
        const char *label = table_name_text(arena, all.items[i]);
        if (pattern && !g_pattern_match_simple(pattern, label))
            continue;
        has_match = true;
        if ((!include.count || globs_match(include, label)) && !globs_match(exclude, label))
            VEC_PUSH(arena, &out->names, all.items[i]);
    }
    if (pattern && !has_match)
        return FAIL(err, SINTER_NOT_FOUND, "no table matches '%s'. `sinter tables` lists them", pattern);
    return SINTER_OK;
}

static MUST_USE Status check_scope(const Arguments *arguments, Error *err) {
    const char *table = arguments_get(arguments, "table")->text;
    if (!parameters_find(arguments->parameters, "all"))
        return SINTER_OK;
    if (!table == !arguments_get(arguments, "all")->number)
        return FAIL(err, SINTER_INVALID, "name a table or give --all%s", table ? ", not both" : "");
    if (table && !is_pattern(table) &&
        (arguments_get(arguments, "include")->given || arguments_get(arguments, "exclude")->given))
        return FAIL(err, SINTER_INVALID, "--include and --exclude go with --all, not with one table");
    return SINTER_OK;
}

Status selection_make(sinter_lake *lake, Arena *arena, const Arguments *arguments, Selection *out,
                      Error *err) {
    const char *table = arguments_get(arguments, "table")->text;
    *out = (Selection){0};
    TRY(check_scope(arguments, err));
    if (lake->table || (table && !is_pattern(table))) {
        TRY(lake_open_table(lake, arena, arguments, &out->only, err));
        out->catalog = out->only->catalog;
        VEC_PUSH(arena, &out->names, out->only->name);
    } else {
        TRY(select_many(lake, arena, arguments, out, err));
    }
    out->neighbours = neighbours_new(arena, out->catalog);
    return SINTER_OK;
}

const char *selection_label(const Selection *selection, Arena *arena, size_t index) {
    return selection->only ? selection->only->label : table_name_text(arena, selection->names.items[index]);
}

Status selection_open(const Selection *selection, Arena *arena, size_t index, Table **out, Error *err) {
    *out = selection->only;
    if (*out)
        return table_refresh(*out, err);
    TRY(table_load(selection->catalog, selection->names.items[index], out, err));
    table_in_arena(arena, *out);
    return SINTER_OK;
}

static json_t *blank_entry(const ResultField *fields, const char *label) {
    json_t *entry = json_object();
    for (const ResultField *field = fields; field->name; field++)
        json_object_set_new(entry, field->name, json_null());
    json_object_set_new(entry, "table", json_of_text(label));
    return entry;
}

Status selection_report(const Selection *selection, const ResultField *fields, TableReporter report,
                        void *user, json_t *list, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    for (size_t i = 0; i < selection->names.count; i++, arena_reset(scratch)) {
        Table *table = selection->only;
        json_t *entry = NULL;
        Status status = table ? SINTER_OK : selection_open(selection, scratch, i, &table, err);
        if (status == SINTER_OK)
            status = report(user, scratch, table, &entry, err);
        if (selection->only || status == SINTER_CANCELLED)
            TRY(status);
        entry = entry ?: blank_entry(fields, selection_label(selection, scratch, i));
        json_object_set_new(entry, "ok", json_boolean(status == SINTER_OK));
        json_object_set_new(entry, "error", json_of_text(status == SINTER_OK ? NULL : err->message));
        json_array_append_new(list, entry);
    }
    return SINTER_OK;
}
