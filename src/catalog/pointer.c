#include "catalog/pointer.h"

#include "catalog/refusal.h"
#include "store/location.h"

#include <inttypes.h>

// A rival may delete old metadata between our reading the pointer and the file.
enum { LOAD_ATTEMPTS = 5 };
enum { MAX_SWAPS = 4, FIRST_WAIT_MS = 100 };

Status pointer_load(const Pointer *pointer, Metadata *known, Metadata **out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    Status status = SINTER_NOT_FOUND;
    for (int attempt = 0; attempt < LOAD_ATTEMPTS && status == SINTER_NOT_FOUND; attempt++) {
        const char *file = NULL;
        TRY(pointer->read(pointer, scratch, &file, err));
        status = catalog_read_metadata(pointer->catalog, file, known, out, err);
    }
    if (status == SINTER_NOT_FOUND)
        error_append(err, ". If the table was moved, say where with --map-path OLD=NEW");
    return status;
}

Status pointer_check_new_name(TableName name, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    if (!name.space[0])
        return FAIL(err, SINTER_INVALID, "'%s' has no namespace; write namespace.table", name.name);
    if (strchr(name.space, '/') || strchr(name.name, '/') || name.space[0] == '.' || name.name[0] == '.')
        return FAIL(err, SINTER_INVALID, "'%s' cannot be a table's name: it would be taken for a path",
                    table_name_text(scratch, name));
    return SINTER_OK;
}

// Only success can be proved: a swap may still be on its way, and not every writer keeps the metadata log.
// Asking again is safe, since both requests would make the same change.
static bool has_landed(const Pointer *pointer, const Metadata *base, Metadata *next) {
    for (bool may_ask_again = true;; may_ask_again = false) {
        g_autoptr(Metadata) current = NULL;
        Error ignored;
        Status status = pointer_load(pointer, next, &current, &ignored);
        if (status == SINTER_OK && metadata_is_or_follows(current, next->file))
            return true;
        bool unmoved =
            base ? status == SINTER_OK && strcmp(current->file, base->file) == 0 : status == SINTER_NOT_FOUND;
        if (!unmoved || !may_ask_again || context_check(pointer->catalog->context, &ignored) != SINTER_OK)
            return false;
        if (pointer->swap(pointer, base, next, &ignored) == SINTER_OK)
            return true;
    }
}

static MUST_USE Status confirm_refusal(const Pointer *pointer, const Metadata *base, Metadata *next,
                                       const json_t *updates, Status refusal, bool *is_unmoved, Error *err) {
    g_autoptr(Metadata) current = NULL;
    Error failure;
    Status status = pointer_load(pointer, next, &current, &failure);
    *is_unmoved = status == SINTER_OK && base && strcmp(current->file, base->file) == 0;
    if (status == SINTER_UNSUPPORTED) // which `next` is not
        return refusal;
    if (status != SINTER_OK) {
        error_append(err, ", and the table could not be read to confirm that: %s", failure.message);
        return SINTER_COMMIT_UNKNOWN;
    }
    if (metadata_is_or_follows(current, next->file))
        return SINTER_OK;
    if (!base) // our file may have left the log, but the new table's UUID is ours
        return next->uuid && metadata_is_same_table(next, current) ? SINTER_OK : refusal;
    return refusal_confirm(refusal, updates, base, current, err);
}

static MUST_USE Status swap_and_settle(const Pointer *pointer, const Metadata *base, Metadata *next,
                                       Error *err) {
    Status status = pointer->swap(pointer, base, next, err);
    return status == SINTER_COMMIT_UNKNOWN && has_landed(pointer, base, next) ? SINTER_OK : status;
}

// A conflict on a table that has not moved may be with a gateway's first copy of our own request, which is
// still on its way. So the same swap is asked for until the table shows whose commit it was.
static MUST_USE Status swap_through_gateway(const Pointer *pointer, const Metadata *base, Metadata *next,
                                            const json_t *updates, Error *err) {
    Context *context = pointer->catalog->context;
    for (int swaps = 1;; swaps++) {
        Status status = swap_and_settle(pointer, base, next, err);
        if (status != SINTER_CONFLICT && status != SINTER_EXISTS)
            return status == SINTER_OK || swaps == 1 ? status : SINTER_COMMIT_UNKNOWN;
        bool is_unmoved;
        status = confirm_refusal(pointer, base, next, updates, status, &is_unmoved, err);
        if (!is_unmoved)
            return status;
        Error ignored;
        if (swaps == MAX_SWAPS || context_check(context, &ignored) != SINTER_OK)
            return FAIL(err, SINTER_COMMIT_UNKNOWN,
                        "the catalog reports a conflict, but shows no other commit");
        context_sleep_ms(context, (int64_t)FIRST_WAIT_MS << (swaps - 1));
    }
}

static MUST_USE Status publish(const Pointer *pointer, const Metadata *base, Metadata *next,
                               const json_t *updates, Str bytes, Error *err) {
    TRY(store_write(pointer->catalog->store, next->file, bytes, err));
    TRY(store_flush(pointer->catalog->store, err));
    return pointer->may_be_repeated ? swap_through_gateway(pointer, base, next, updates, err)
                                    : swap_and_settle(pointer, base, next, err);
}

static const char *next_stem(Context *context, Arena *arena, const Metadata *base, const Metadata *next) {
    MetadataName previous = base ? metadata_name_parse(location_name(base->file)) : (MetadataName){0};
    int64_t version = previous.style == NAME_OTHER ? 0 : previous.version + 1;
    return location_join(arena, metadata_folder(next, arena),
                         arena_printf(arena, "%05" PRId64 "-%s", version, context_uuid(context, arena)));
}

Status pointer_commit(const Pointer *pointer, Metadata *base, const Commit *commit, Metadata **out,
                      Error *err) {
    Catalog *catalog = pointer->catalog;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Metadata) next = NULL;
    g_auto(Buffer) zipped = {.budget = catalog->context->budget};
    Str bytes;
    if (!base)
        TRY(pointer_check_new_name(pointer->name, err));
    TRY(catalog_apply(catalog, base, NULL, commit, &next, err));
    TRY(metadata_encode(next, next_stem(catalog->context, scratch, base, next), &zipped, &bytes, err));
    Status status = publish(pointer, base, next, commit->updates, bytes, err);
    Error ignored;
    if (status != SINTER_OK && status != SINTER_COMMIT_UNKNOWN &&
        store_delete(catalog->store, &next->file, 1, &ignored) != SINTER_OK)
        context_warn(catalog->context, "an unused metadata file may remain: %s", ignored.message);
    TRY(status);
    catalog_delete_dropped_files(catalog, base, next);
    *out = g_steal_pointer(&next);
    return SINTER_OK;
}

Status pointer_register(const Pointer *pointer, const char *metadata_file, Error *err) {
    g_autoptr(Metadata) metadata = NULL;
    TRY(pointer_check_new_name(pointer->name, err));
    TRY(catalog_read_to_register(pointer->catalog, metadata_file, &metadata, err));
    return swap_and_settle(pointer, NULL, metadata, err);
}

Status pointer_settle_drop(const Pointer *pointer, Status status) {
    g_autoptr(Arena) scratch = arena_new();
    const char *file;
    Error ignored;
    return status == SINTER_COMMIT_UNKNOWN &&
                   pointer->read(pointer, scratch, &file, &ignored) == SINTER_NOT_FOUND
               ? SINTER_OK
               : status;
}
