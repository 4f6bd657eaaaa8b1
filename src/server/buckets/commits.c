// Loads, creates and commits. New metadata files are written and synced, and then one transaction moves every
// pointer.
#include "catalog/driver.h"
#include "schedule/policy_properties.h"
#include "server/buckets/shelf_parts.h"
#include "server/buckets/terms.h"
#include "store/fence.h"

// ---- Loading

// A rival may delete old metadata between our reading the pointer and the file.
static MUST_USE Status load(Shelf *shelf, TableName name, Record *record, Metadata **out, Error *err) {
    for (const char *missing = NULL;; missing = record->item.name.metadata_file) {
        TRY(record_find(shelf, name, ITEM_TABLE, NULL, record, err));
        const char *file = record->item.name.metadata_file;
        REQUIRE(file, "the catalog has no metadata file for %s", shelf_label(shelf, name));
        Status status = shelf_read_metadata(shelf, file, out, err);
        Error ignored;
        if (status == SINTER_UNSUPPORTED && shelf->bucket.kind == BUCKET_DEFAULT &&
            store_check_fence(shelf->store, file, &ignored) != SINTER_OK)
            error_append(err, ". `sinter serve --extra-location` lets the bucket have tables there");
        if (status != SINTER_NOT_FOUND)
            return status;
        if (g_strcmp0(missing, file) == 0)
            return snagged(shelf, SNAG_LOST_FILE,
                           FAIL(err, SINTER_CORRUPT, "the metadata file of %s is missing: %s",
                                shelf_label(shelf, name), file));
    }
}

Status shelf_load(Shelf *shelf, TableName name, Document *out, Error *err) {
    Record record;
    Metadata *metadata;
    TRY(load(shelf, name, &record, &metadata, err));
    *out = shelf_document(shelf, metadata);
    return SINTER_OK;
}

Status shelf_load_metadata(Shelf *shelf, TableName name, const Metadata **out, Error *err) {
    Record record;
    Metadata *metadata;
    TRY(load(shelf, name, &record, &metadata, err));
    *out = metadata;
    return SINTER_OK;
}

// ---- One table's part in a commit

typedef struct {
    TableName name;
    Record record;
    Metadata *base; // NULL for a new table
    Metadata *next; // the base, if nothing changes
    bool is_written;
} Step;

static bool has_member(const json_t *list, const char *key, const char *value) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (g_strcmp0(json_text_at(json_array_get(list, i), key), value) == 0)
            return true;
    return false;
}

static MUST_USE Status apply(Shelf *shelf, const Metadata *base, const Commit *commit, Metadata **out,
                             Error *err) {
    ApplyOptions options = {cache_budget(shelf->cache), shelf_now_ms(shelf)};
    Status status = metadata_apply(base, commit, &options, out, err);
    if (status == SINTER_OK)
        shelf_keep(shelf, *out);
    return snagged(shelf, status == SINTER_CONFLICT ? SNAG_CONFLICT : SNAG_NONE, status);
}

// The defaults come first, so that the client's own properties replace them.
static MUST_USE Status make_table(Shelf *shelf, TableName name, const Commit *commit, Metadata **out,
                                  Error *err) {
    TRY(claim_name(shelf, name, err));
    json_t *updates =
        json_in_arena(shelf->arena, json_pack("[{ss sO}]", "action", "set-properties", "updates",
                                              policy_first_properties(shelf->arena)));
    if (!has_member(commit->updates, "action", "set-location")) {
        const char *location;
        TRY(shelf_place(shelf, name, NULL, &location, err));
        json_array_append_new(updates, json_pack("{ss ss}", "action", "set-location", "location", location));
    }
    json_array_extend(updates, (json_t *)commit->updates);
    return apply(shelf, NULL, &(Commit){commit->requirements, updates}, out, err);
}

static bool is_unchanged(const Metadata *base, const Metadata *next) {
    if (base->snapshots.count != next->snapshots.count ||
        base->snapshot_log.count != next->snapshot_log.count)
        return false;
    for (size_t i = 0; i < base->snapshots.count; i++)
        if (base->snapshots.items[i].id != next->snapshots.items[i].id)
            return false;
    json_auto_t *before = json_copy((json_t *)base->tree), *after = json_copy((json_t *)next->tree);
    for (const char *const *key = (const char *const[]){"last-updated-ms", "metadata-log", NULL}; *key;
         key++) {
        json_object_del(before, *key);
        json_object_del(after, *key);
    }
    return json_equal(before, after);
}

static MUST_USE Status check_step(Shelf *shelf, Arena *holder, const Step *step, Error *err) {
    Outline base = step->base ? outline_of_table(shelf, step->base) : (Outline){0};
    Outline next = outline_of_table(shelf, step->next);
    TRY(claim_folders(shelf, holder, step->name, step->base ? &base : NULL, &next, err));
    return check_references(shelf, step->name, step->base, step->next, err);
}

static MUST_USE Status plan_step(Shelf *shelf, Arena *holder, const TableChange *change, Step *step,
                                 Error *err) {
    *step = (Step){change->name};
    if (has_member(change->commit.requirements, "type", "assert-create")) {
        TRY(shelf_hold_layout(shelf, holder, err));
        TRY(make_table(shelf, step->name, &change->commit, &step->next, err));
        TRY(terms_check(shelf->arena, NULL, step->next, err));
        step->record = record_new(shelf, step->name, ITEM_TABLE);
        return check_step(shelf, holder, step, err);
    }
    TRY(load(shelf, step->name, &step->record, &step->base, err));
    TRY(apply(shelf, step->base, &change->commit, &step->next, err));
    if (json_array_size(change->commit.updates) == 0 || is_unchanged(step->base, step->next)) {
        step->next = step->base;
        return SINTER_OK;
    }
    TRY(terms_check(shelf->arena, step->base, step->next, err));
    if (change->review)
        TRY(change->review(change->user, step->name, step->base, step->next, err));
    Outline outline = outline_of_table(shelf, step->base);
    TRY(record_describe(shelf, &step->record, &outline, NULL, err));
    return check_step(shelf, holder, step, err);
}

static MUST_USE Status write_version(Shelf *shelf, const char *base_file, Metadata *next, Error *err) {
    g_auto(Buffer) zipped = {.budget = cache_budget(shelf->cache)};
    Str bytes;
    TRY(metadata_encode(next, shelf_next_stem(shelf, metadata_folder(next, shelf->arena), base_file), &zipped,
                        &bytes, err));
    return shelf_write(shelf, next->file, bytes, err);
}

static MUST_USE Status write_step(Shelf *shelf, Step *step, Statements *statements, Error *err) {
    if (step->next == step->base) {
        record_guard(shelf, &step->record, statements);
        return SINTER_OK;
    }
    TRY(write_version(shelf, step->base ? step->base->file : NULL, step->next, err));
    step->is_written = true;
    Outline outline = outline_of_table(shelf, step->next);
    Record after = record_after(shelf, &step->record, &outline);
    if (step->base)
        record_replace(shelf, &step->record, &after, statements);
    else
        record_insert(shelf, &after, statements);
    return SINTER_OK;
}

// ---- The whole

// What a server shows is durable there. A file that failed to sync may show what a power cut would take back.
static MUST_USE Status change_and_settle(Shelf *shelf, Statements statements, TableName name,
                                         const char *file, Error *err) {
    Status status = shelf_change(shelf, statements, err);
    Record record;
    Metadata *current;
    Error ignored;
    if (status != SINTER_COMMIT_UNKNOWN || database_kind(shelf->sql->database) == DATABASE_SQLITE)
        return status;
    bool has_landed =
        load(shelf, name, &record, &current, &ignored) == SINTER_OK && metadata_is_or_follows(current, file);
    return snagged(shelf, SNAG_NONE, has_landed ? SINTER_OK : status);
}

static MUST_USE Status publish(Shelf *shelf, Step *steps, size_t count, Error *err) {
    Statements statements = {0};
    const Step *written = NULL;
    for (size_t i = 0; i < count; i++) {
        TRY(write_step(shelf, &steps[i], &statements, err));
        written = steps[i].is_written ? &steps[i] : written;
    }
    if (!written)
        return SINTER_OK;
    TRY(shelf_flush(shelf, err));
    return change_and_settle(shelf, statements, written->name, written->next->file, err);
}

static void conclude(Shelf *shelf, const Step *step, bool trims_log, Status status) {
    if (!step->is_written)
        return;
    shelf_discard(shelf, step->next->file, status);
    if (status == SINTER_OK) {
        if (step->base)
            cache_forget(shelf->cache, shelf->bucket.id, step->base->file);
        cache_put(shelf->cache, shelf->bucket.id, step->next);
        if (trims_log)
            catalog_delete_dropped_files(shelf->catalog, step->base, step->next);
    }
    if (status == SINTER_OK || status == SINTER_COMMIT_UNKNOWN)
        shelf_note(shelf, step->name);
}

static MUST_USE Status commit_once(Shelf *shelf, TableChange *changes, size_t count, bool *lost_race,
                                   Error *err) {
    g_autoptr(Arena) holder = arena_new();
    Step *steps = ARENA_NEW(shelf->arena, Step, count);
    for (size_t i = 0; i < count; i++) {
        Status status = plan_step(shelf, holder, &changes[i], &steps[i], err);
        if (status != SINTER_OK && count > 1)
            error_prefix(err, "%.600s", shelf_label(shelf, changes[i].name));
        TRY(status);
    }
    Status status = publish(shelf, steps, count, err);
    *lost_race = status == SINTER_CONFLICT;
    for (size_t i = 0; i < count; i++) {
        conclude(shelf, &steps[i], !changes[i].client_trims_log, status);
        changes[i].result = status == SINTER_OK ? shelf_document(shelf, steps[i].next) : (Document){0};
    }
    return status;
}

static MUST_USE Status hold_tables(Shelf *shelf, Arena *holder, const TableChange *changes, size_t count,
                                   Error *err) {
    if (count > SHELF_MAX_CHANGES)
        return FAIL(err, SINTER_INVALID, "a commit changes at most %d tables", SHELF_MAX_CHANGES);
    TableName *names = ARENA_NEW(holder, TableName, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = changes[i].name;
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[i].name, names[j].name) == 0 && strcmp(names[i].space, names[j].space) == 0)
                return FAIL(err, SINTER_INVALID, "the commit names %.600s twice",
                            shelf_label(shelf, names[i]));
    }
    return shelf_hold_names(shelf, holder, names, count, err);
}

Status shelf_commit(Shelf *shelf, TableChange *changes, size_t count, Error *err) {
    g_autoptr(Arena) holder = arena_new();
    shelf->snag = SNAG_NONE;
    TRY(hold_tables(shelf, holder, changes, count, err));
    for (int attempts = 1;; attempts++) {
        bool lost_race = false;
        Status status = commit_once(shelf, changes, count, &lost_race, err);
        if (!lost_race || attempts == MAX_ATTEMPTS)
            return status;
    }
}

Status shelf_create(Shelf *shelf, TableName name, const json_t *updates, bool is_staged, Document *out,
                    Error *err) {
    TableChange change = {
        name, {json_in_arena(shelf->arena, json_pack("[{ss}]", "type", "assert-create")), updates}};
    if (!is_staged) {
        TRY(shelf_commit(shelf, &change, 1, err));
        *out = change.result;
        return SINTER_OK;
    }
    g_autoptr(Arena) holder = arena_new();
    Step step;
    TRY(plan_step(shelf, holder, &change, &step, err));
    *out = shelf_document(shelf, step.next);
    return SINTER_OK;
}

// ---- Metadata that the client wrote

static MUST_USE Status register_once(Shelf *shelf, Arena *holder, TableName name, const char *file,
                                     bool overwrite, Metadata **out, Error *err) {
    Record before;
    Status found = overwrite ? record_find(shelf, name, ITEM_TABLE, NULL, &before, err) : SINTER_NOT_FOUND;
    TRY(found == SINTER_NOT_FOUND ? claim_name(shelf, name, err) : found ?: record_describe(shelf, &before, NULL, NULL, err));
    TRY(check_not_anothers(shelf, name, file, err));
    TRY(shelf_read_named_metadata(shelf, file, out, err));
    TRY(check_step(shelf, holder, &(Step){name, .next = *out}, err));
    Outline outline = outline_of_table(shelf, *out);
    bool is_same = found == SINTER_OK && g_strcmp0(before.uuid, outline.uuid) == 0;
    Record fresh = record_new(shelf, name, ITEM_TABLE);
    Record after = record_after(shelf, is_same ? &before : &fresh, &outline);
    Statements statements = {0};
    if (found == SINTER_OK)
        record_replace(shelf, &before, &after, &statements);
    else
        record_insert(shelf, &after, &statements);
    return change_and_settle(shelf, statements, name, file, err);
}

Status shelf_register(Shelf *shelf, TableName name, const char *metadata_file, bool overwrite, Document *out,
                      Error *err) {
    g_autoptr(Arena) holder = arena_new();
    TRY(shelf_hold_names(shelf, holder, &name, 1, err));
    TRY(shelf_hold_layout(shelf, holder, err));
    Metadata *metadata = NULL;
    Status status = SINTER_CONFLICT;
    for (int attempts = 0; attempts < MAX_ATTEMPTS && status == SINTER_CONFLICT; attempts++)
        status = register_once(shelf, holder, name, metadata_file, overwrite, &metadata, err);
    TRY(status);
    shelf_note(shelf, name);
    *out = shelf_document(shelf, metadata);
    return SINTER_OK;
}

Status shelf_unregister(Shelf *shelf, TableName name, Document *out, Error *err) {
    g_autoptr(Arena) holder = arena_new();
    TRY(shelf_hold_names(shelf, holder, &name, 1, err));
    Metadata *metadata = NULL;
    Status status = SINTER_CONFLICT;
    for (int attempts = 0; attempts < MAX_ATTEMPTS && status == SINTER_CONFLICT; attempts++) {
        Record record;
        Statements statements = {0};
        TRY(load(shelf, name, &record, &metadata, err));
        record_delete(shelf, &record, &statements);
        status = shelf_change(shelf, statements, err);
    }
    shelf_note(shelf, name);
    TRY(status);
    cache_forget(shelf->cache, shelf->bucket.id, metadata->file);
    *out = shelf_document(shelf, metadata);
    return SINTER_OK;
}

// What was set on a table before it had metadata takes a further version, if the client's lacks it.
static MUST_USE Status carry_properties(Shelf *shelf, Arena *holder, Step *step, Error *err) {
    json_t *missing = json_in_arena(shelf->arena, json_object()), *value;
    const char *key;
    json_object_foreach((json_t *)step->record.item.properties, key, value) {
        if (!json_object_get(step->next->properties, key))
            json_object_set(missing, key, value);
    }
    if (json_object_size(missing) == 0)
        return SINTER_OK;
    const Metadata *given = step->next;
    json_auto_t *updates = json_pack("[{ss sO}]", "action", "set-properties", "updates", missing);
    TRY(apply(shelf, given, &(Commit){NULL, updates}, &step->next, err));
    TRY(check_step(shelf, holder, step, err));
    TRY(write_version(shelf, given->file, step->next, err));
    step->is_written = true;
    return shelf_flush(shelf, err);
}

static MUST_USE Status plan_swap(Shelf *shelf, Arena *holder, const char *file, SwapReview review, Step *step,
                                 Error *err) {
    const Item *item = &step->record.item;
    // If what it points at is lost, a swap is how that is mended.
    if (item->kind == ITEM_TABLE &&
        shelf_read_metadata(shelf, item->name.metadata_file ?: "", &step->base, err) != SINTER_OK)
        step->base = NULL;
    Outline base = step->base ? outline_of_table(shelf, step->base) : (Outline){0};
    TRY(record_describe(shelf, &step->record, step->base ? &base : NULL, NULL, err));
    if (!folders_hold(step->record.folders, file))
        return FAIL(err, SINTER_INVALID, "the metadata file must lie in the table's location, %s",
                    item->location ?: "which is unknown");
    TRY(shelf_read_named_metadata(shelf, file, &step->next, err));
    TRY(check_step(shelf, holder, step, err));
    TRY(review.check(review.user, item, step->base, step->next, err));
    return carry_properties(shelf, holder, step, err);
}

Status shelf_swap(Shelf *shelf, TableName name, const char *token, const char *metadata_file,
                  SwapReview review, Item *out, Error *err) {
    g_autoptr(Arena) holder = arena_new();
    Step step = {name};
    TRY(shelf_hold_names(shelf, holder, &name, 1, err));
    TRY(record_find(shelf, name, ITEM_TABLE | ITEM_BLANK, token, &step.record, err));
    Status status = plan_swap(shelf, holder, metadata_file, review, &step, err);
    if (status == SINTER_OK) {
        Outline outline = outline_of_table(shelf, step.next);
        Record after = record_after(shelf, &step.record, &outline);
        after.is_aside = false;
        after.item.kind = ITEM_TABLE;
        after.item.properties = NULL;
        Statements statements = {0};
        record_replace(shelf, &step.record, &after, &statements);
        status = change_and_settle(shelf, statements, name, outline.file, err);
        *out = after.item;
    }
    if (step.is_written)
        shelf_discard(shelf, step.next->file, status);
    TRY(status);
    shelf_note(shelf, name);
    return SINTER_OK;
}

Status shelf_find_swapped(Shelf *shelf, TableName name, const char *token, const char *metadata_file,
                          Item *out, Error *err) {
    Record record;
    Metadata *current;
    Error failure;
    Status status = load(shelf, name, &record, &current, &failure);
    if (status == SINTER_NOT_FOUND || status == SINTER_CORRUPT)
        return snagged(shelf, SNAG_CONFLICT, SINTER_CONFLICT);
    if (status != SINTER_OK)
        return FAIL(err, SINTER_COMMIT_UNKNOWN, "looking for an earlier try of this commit: %s",
                    failure.message);
    Outline outline = outline_of_table(shelf, current);
    TRY(record_describe(shelf, &record, &outline, NULL, err));
    *out = record.item;
    size_t count = json_array_size(metadata_log(current));
    for (size_t i = 0; i <= count; i++) {
        const char *file = i < count ? metadata_logged_file(current, i) : current->file;
        const char *before = i ? metadata_logged_file(current, i - 1) : record.item.id;
        if (g_strcmp0(file, metadata_file) == 0 && strcmp(record_token(shelf, before), token) == 0)
            return SINTER_OK;
    }
    return snagged(shelf, SNAG_CONFLICT, SINTER_CONFLICT);
}
