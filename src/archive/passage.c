#include "archive/passage.h"

#include "archive/condition.h"
#include "archive/variables.h"
#include "base/suggest.h"

// What it would be called at the target.
static const char *passage_target_name(const Site *site, Arena *arena, const ArchiveTable *spec) {
    const DbTable *table = tables_find(site->source_tables, spec->name);
    if (spec->target_name || !table)
        return spec->target_name ?: spec->name;
    bool has_schemas =
        site->target && site->target->dialect && site->target->dialect->family == FAMILY_POSTGRES;
    if (strcmp(table->label, table->name) != 0)
        return arena_printf(arena, has_schemas ? "%s.%s" : "%s_%s", table->schema, table->name);
    return site->target ? g_strdelimit(arena_strdup(arena, table->name), ".", '_') : table->name;
}

// ---- Opening

// Why its values do not tell rows apart for good; or NULL.
static const char *key_obstacle(Arena *arena, Columns columns, const UniqueKey *key) {
    for (size_t i = 0; i < key->columns.count; i++) {
        const Column *column = columns_find(columns, key->columns.items[i]);
        const char *why = !column                                     ? "is no column"
                          : !column->is_required                      ? "may be NULL"
                          : value_member(&column->type) == VALUE_REAL ? "is a float"
                          : column->is_generated                      ? "is generated"
                          : column->form == FORM_JSON_TREE            ? "is JSON"
                                                                      : NULL;
        if (why)
            return arena_printf(arena, "%s will not do, as %s %s", key->name, key->columns.items[i], why);
    }
    return NULL;
}

static void carry(Passage *self, const UniqueKey *key) {
    Columns carried = {0};
    for (size_t i = 0; key && i < key->columns.count; i++) {
        const Column *column = columns_find(self->columns, key->columns.items[i]);
        self->must_sort |= key->is_unordered || column->form == FORM_RANKED;
        VEC_PUSH(self->arena, &carried, *column);
    }
    size_t key_count = carried.count;
    for (size_t i = 0; i < self->columns.count; i++) {
        bool is_key = false;
        for (size_t j = 0; j < key_count; j++)
            is_key |= carried.items[j].name == self->columns.items[i].name;
        if (!is_key)
            VEC_PUSH(self->arena, &carried, self->columns.items[i]);
    }
    self->source.columns = (Projection){carried.items, carried.count, key_count};
    self->source.index = key ? key->name : NULL;
}

static MUST_USE Status describe(Passage *self, Error *err) {
    Link *link = self->site->source;
    UniqueKeys keys = {0};
    TRY(link_connect(link, err));
    TRY(link->dialect->columns(link, self->arena, &self->source.table, &self->columns, err));
    TRY(link->dialect->keys(link, self->arena, &self->source.table, &keys, err));
    for (size_t i = 0; i < self->columns.count; i++)
        if (self->columns.items[i].type.kind == TYPE_UNKNOWN)
            site_find_problem(self->site, self->label, "columns",
                              "column %s is of the type %s, which cannot be carried",
                              self->columns.items[i].name, self->columns.items[i].declared);
    const UniqueKey *key = NULL;
    for (size_t i = 0; i < keys.count && !key; i++)
        key = key_obstacle(self->arena, self->columns, &keys.items[i]) ? NULL : &keys.items[i];
    if (!key)
        site_find_problem(self->site, self->label, "key",
                          "it has no primary key, nor a unique index on columns that are NOT NULL%s%s",
                          keys.count ? ": " : "",
                          keys.count ? key_obstacle(self->arena, self->columns, keys.items) : "");
    carry(self, key);
    return SINTER_OK;
}

static MUST_USE Status open_destination(Passage *self, Error *err) {
    Site *site = self->site;
    const char *name = passage_target_name(site, self->arena, self->spec);
    DestinationOptions options = {site,
                                  self->arena,
                                  self->label,
                                  name,
                                  archive_digest(self->arena, TEXTS(site->job->name, self->label, name)),
                                  self->columns,
                                  self->source.columns};
    Destination *destination;
    TRY(destination_open(options, &destination, err));
    TRY(destination_read_entry(destination, self->arena, NULL, &self->head, err));
    self->destination = destination;
    return SINTER_OK;
}

static const DbTable *find_table(const Passage *self) {
    Site *site = self->site;
    const DbTable *table = tables_find(site->source_tables, self->spec->name);
    if (table && table->oddity && (!table->has_rows || site->job->deletes_source))
        site_find_problem(site, table->label, "table", "it is %s", table->oddity);
    if (table)
        return table->has_rows ? table : NULL;
    Error error;
    Suggestion suggestion = {.typed = self->spec->name};
    for (size_t i = 0; i < site->source_tables.count; i++)
        suggest_consider(&suggestion, site->source_tables.items[i].label);
    error_set(&error, "the source has no such table, or none that the user has privileges on");
    suggest_append(&suggestion, &error);
    site_find_problem(site, self->label, "table", "%s", error.message);
    return NULL;
}

static MUST_USE Status note(const Passage *self, const Link *link, const char *kind, Status status,
                            const Error *err) {
    if (status == SINTER_CANCELLED || (status == SINTER_IO && link))
        return status;
    site_accepts(self->site, link, self->label, kind, status, err);
    return SINTER_OK;
}

Status passage_open(Site *site, Arena *arena, const ArchiveTable *spec, Passage *out, Error *err) {
    *out = (Passage){site, arena, spec, spec->name};
    const DbTable *table = find_table(out);
    if (!table)
        return SINTER_OK;
    out->source.table = *table;
    out->label = table->label;
    TRY(note(out, site->source, "table", describe(out, err), err));
    if (!out->source.columns.count || site->lacks_target)
        return SINTER_OK;
    return note(out, site->target, "target", open_destination(out, err), err);
}

// ---- The condition

static MUST_USE Status add_condition(const Passage *self, const json_t *variables, const char *text,
                                     GString *out, Error *err) {
    TRY(variables_check_spelling(variables, text, err));
    TRY(variables_fill(self->arena, variables, text, &text, err));
    TRY(condition_enclose(self->arena, self->site->source->dialect->family, text, &text, err));
    g_string_append_printf(out, "%s%s", out->len ? " AND " : "", text);
    return SINTER_OK;
}

// A table that is not in the list is left as it was typed, as one with an alias is.
static MUST_USE Status spell(const Passage *self, const json_t *variables, GString *joined,
                             GString *condition, Error *err) {
    const ArchiveTable *spec = self->spec;
    for (size_t i = 0; i < spec->joins.count; i++) {
        const ArchiveJoin *join = &spec->joins.items[i];
        const DbTable *known = tables_find(self->site->source_tables, join->table);
        g_autoptr(GString) ignored = g_string_new(NULL);
        if (!known)
            TRY(add_condition(self, variables, join->table, ignored, err), "the join with %s", join->table);
        g_string_append_printf(joined, "%s%s", i ? ", " : "", known ? known->sql_name : join->table);
        TRY(add_condition(self, variables, join->condition, condition, err), "the join with %s", join->table);
    }
    if (spec->where)
        TRY(add_condition(self, variables, spec->where, condition, err), "where");
    return SINTER_OK;
}

// A row is archived once, however many rows it is joined with.
Status passage_aim(Passage *passage, const json_t *variables, Error *err) {
    Link *link = passage->site->source;
    g_autoptr(GString) joined = g_string_new(NULL), condition = g_string_new(NULL);
    PartitionChoice choice = {0};
    TRY(link_connect(link, err));
    TRY(spell(passage, variables, joined, condition, err));
    if (passage->spec->partitions.count)
        TRY(link->dialect->partitions(link, passage->arena, &passage->source.table,
                                      passage->spec->partitions.items, passage->spec->partitions.count,
                                      &choice, err));
    if (joined->len)
        g_string_append(
            g_string_prepend(condition,
                             arena_printf(passage->arena, "EXISTS (SELECT 1 FROM %s WHERE ", joined->str)),
            ")");
    if (choice.condition)
        g_string_append_printf(condition, "%s(%s)", condition->len ? " AND " : "", choice.condition);
    passage->source.partitions = choice.clause;
    passage->source.condition = condition->len ? arena_strdup(passage->arena, condition->str) : NULL;
    return SINTER_OK;
}

// ---- Trying it

// As a plain join, in which a name that two tables have is an error. Inside EXISTS it would quietly be taken
// for the other table's.
static MUST_USE Status try_condition(const Passage *self, const json_t *variables, Error *err) {
    g_autoptr(GString) joined = g_string_new(NULL), condition = g_string_new(NULL);
    TRY(spell(self, variables, joined, condition, err));
    g_auto(Sql) sql = sql_make(self->site->source);
    sql_add(&sql, "SELECT 1 FROM ");
    keyed_add_table(&sql, &self->source, true);
    g_string_append_printf(sql.text, "%s%s WHERE 1 = 0%s%s", joined->len ? ", " : "", joined->str,
                           condition->len ? " AND " : "", condition->str);
    TRY(link_run(&sql, NULL, NULL, err), "its condition");
    return SINTER_OK;
}

// A catalog leaves out the columns that the user may not read, and those would be deleted uncopied.
static MUST_USE Status try_reading(const Passage *self, Error *err) {
    return link_do(self->site->source,
                   arena_printf(self->arena, "SELECT * FROM %s WHERE 1 = 0", self->source.table.sql_name),
                   err);
}

#define REFERS                                                                                               \
    "the foreign key %s refers to it, so deleting would break that or cascade through it to rows that were " \
    "not copied"

static MUST_USE Status read_ties(const Passage *self, Names *foreign_keys, Ties *ties, Error *err) {
    Link *link = self->site->source;
    TRY(link_connect(link, err));
    TRY(link->dialect->foreign_keys(link, self->arena, &self->source.table, false, foreign_keys, err));
    return link->dialect->ties ? link->dialect->ties(link, self->arena, &self->source.table, ties, err)
                               : SINTER_OK;
}

static void vet_ties(const Passage *self) {
    Site *site = self->site;
    Names foreign_keys = {0};
    Ties ties = {0};
    Error error;
    site_accepts(site, site->source, self->label, "foreign-key",
                 read_ties(self, &foreign_keys, &ties, &error), &error);
    for (size_t i = 0; i < foreign_keys.count; i++)
        site_find_problem(site, self->label, "foreign-key", REFERS, foreign_keys.items[i]);
    if (ties.hides_foreign_keys)
        site_find_problem(
            site, self->label, "privileges",
            "the user is not shown other tables' foreign keys, through which deletes could cascade. "
            "Grant it REFERENCES or SELECT on %s.*",
            self->source.table.schema);
    for (size_t i = 0; i < ties.triggers.count; i++)
        site_find_warning(site, self->label, "trigger", "each delete fires %s", ties.triggers.items[i]);
    if (ties.followers)
        site_find_warning(site, self->label, "cdc", "its deletes reach CDC consumers and replicas: %s",
                          ties.followers);
}

static bool is_its_own_target(const Passage *self) {
    const Link *source = self->site->source, *target = self->site->target;
    if (!target || !self->destination->exists || strcmp(source->instance, target->instance) != 0)
        return false;
    return strcmp(self->source.table.sql_name, database_destination_table(self->destination)->sql_name) == 0;
}

void passage_vet(Passage *passage, const json_t *variables) {
    Site *site = passage->site;
    Link *link = site->source;
    Error error;
    if (!passage->source.columns.count)
        return;
    bool reads = site_accepts(site, link, passage->label, "table", try_reading(passage, &error), &error);
    for (KeyedStatement statement = KEYED_LOCK; site->job->deletes_source && statement <= KEYED_DELETE;
         statement++) {
        Status status = reads || statement == KEYED_DELETE
                            ? keyed_try(link, &passage->source, statement, &error)
                            : SINTER_OK;
        if (status != SINTER_OK)
            error_prefix(&error, "%s",
                         statement == KEYED_LOCK ? "locking rows, which may take UPDATE" : "trying DELETE");
        site_accepts(site, link, passage->label, "table", status, &error);
    }
    if (site_accepts(site, NULL, passage->label, "condition", passage_aim(passage, variables, &error),
                     &error) &&
        reads)
        site_accepts(site, link, passage->label, "condition", try_condition(passage, variables, &error),
                     &error);
    if (site->job->deletes_source)
        vet_ties(passage);
    if (passage->destination && is_its_own_target(passage))
        site_find_problem(site, passage->label, "target",
                          "the target is the source itself. Give another, or a target-name");
    else if (passage->destination)
        destination_vet(passage->destination);
}

// ---- While it runs

Status passage_check_columns(const Passage *passage, Link *link, Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Columns now = {0};
    TRY(link_connect(link, err));
    TRY(link->dialect->columns(link, arena, &passage->source.table, &now, err));
    bool is_same = now.count == passage->columns.count;
    for (size_t i = 0; is_same && i < now.count; i++)
        is_same = strcmp(now.items[i].name, passage->columns.items[i].name) == 0 &&
                  strcmp(now.items[i].declared, passage->columns.items[i].declared) == 0 &&
                  strcmp(now.items[i].type.name, passage->columns.items[i].type.name) == 0;
    return is_same ? SINTER_OK : FAIL(err, SINTER_CONFLICT, "the source's columns have been changed");
}

Status passage_explain(const Passage *passage, Link *link, Status status, Error *err) {
    if (status != SINTER_UNSUPPORTED)
        return status;
    Error reason;
    link_abandon(link);
    if (passage_check_columns(passage, link, &reason) != SINTER_CONFLICT)
        return status;
    *err = reason;
    return SINTER_CONFLICT;
}

Status passage_check_foreign_keys(const Passage *passage, Link *link, Error *err) {
    enum { TIME_SHARE = 50 };
    int64_t start_us = g_get_monotonic_time();
    if (start_us < passage->site->foreign_keys_due_us)
        return SINTER_OK;
    g_autoptr(Arena) arena = arena_new();
    Names found = {0};
    TRY(link_connect(link, err));
    start_us = g_get_monotonic_time();
    TRY(link->dialect->foreign_keys(link, arena, &passage->source.table, true, &found, err));
    passage->site->foreign_keys_due_us = start_us + TIME_SHARE * (g_get_monotonic_time() - start_us);
    return found.count ? FAIL(err, SINTER_UNSUPPORTED, REFERS, found.items[0]) : SINTER_OK;
}

// Either may change, by a failover or a new host name.
bool passage_owns(const Passage *passage, const JournalEntry *entry) {
    return strcmp(entry->source, passage->site->job->source.shown) == 0 ||
           strcmp(entry->server, passage->site->source->identity) == 0;
}
