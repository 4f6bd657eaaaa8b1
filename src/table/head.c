#include "table/head.h"

#include "table/conflicts.h"
#include "table/manifests.h"

// Manifests that were read together, and can only be freed together.
struct HeadListing {
    Arena *arena;
    VEC(const char *) locations;
    size_t weight, listed_weight; // of all its manifests, and of those that the head has
    bool borrows_plan;
};

static size_t weight_of(const HeadManifest *manifest) {
    return manifest->files.count + 1;
}

static void listing_free(void *listing) {
    arena_free(((HeadListing *)listing)->arena);
}

static HeadListing *listing_new(Head *head) {
    Arena *arena = arena_new();
    HeadListing *listing = ARENA_NEW(arena, HeadListing, 1);
    listing->arena = arena;
    g_ptr_array_add(head->listings, listing);
    return listing;
}

static void remember(Head *head, Arena *arena, const char *location, HeadManifest *manifest) {
    char *key = arena_strdup(arena, location);
    g_hash_table_replace(head->known, key, manifest);
    if (manifest->listing) {
        VEC_PUSH(arena, &manifest->listing->locations, key);
        manifest->listing->weight += weight_of(manifest);
    }
}

// `listing` is NULL for the plan's files.
static void remember_all(Head *head, const LiveFiles *files, HeadListing *listing) {
    Arena *arena = listing ? listing->arena : head->arena;
    HeadManifest *manifests = ARENA_NEW(arena, HeadManifest, files->manifests.count);
    FileList left[] = {[MANIFEST_DATA] = files->data, [MANIFEST_DELETES] = files->deletes};
    size_t next[G_N_ELEMENTS(left)] = {0};
    for (size_t i = 0; i < files->manifests.count; i++) {
        ManifestContent content = files->manifests.items[i].content;
        size_t first = next[content];
        while (next[content] < left[content].count && left[content].items[next[content]]->manifest == i)
            next[content]++;
        manifests[i] = (HeadManifest){.tally = files->tallies[i], .listing = listing};
        if (next[content] > first)
            manifests[i].files = (FileList){left[content].items + first, next[content] - first};
        remember(head, arena, files->manifests.items[i].location, &manifests[i]);
    }
}

static void head_clear(void *data) {
    Head *head = data;
    g_hash_table_unref(head->known);
    g_ptr_array_unref(head->listings);
    g_ptr_array_unref(head->retired);
    metadata_free(head->metadata);
    arena_free(head->current);
}

Head *head_new(Arena *arena, Table *table, const LiveFiles *planned) {
    Head *head = arena_defer(arena, ARENA_NEW(arena, Head, 1), head_clear);
    *head = (Head){.planned = planned,
                   .table = table,
                   .metadata = metadata_ref(planned->metadata),
                   .arena = arena,
                   .current = arena_new(),
                   .known = g_hash_table_new(location_key_hash, g_str_equal),
                   .listings = g_ptr_array_new_with_free_func(listing_free),
                   .retired = g_ptr_array_new_with_free_func(listing_free)};
    remember_all(head, planned, NULL);
    return head;
}

// A listing keeps its version of the metadata alive. They share one for as long as it can describe their
// partitions, or a long race would fill memory with versions.
static void choose_metadata(Head *head, ManifestFiles manifests) {
    bool is_stale = head->metadata->schema->id != head->table->metadata->schema->id;
    for (size_t i = 0; i < manifests.count; i++)
        is_stale |= !spec_is_unchanged(manifests.items[i].spec_id, head->metadata, head->table->metadata);
    if (is_stale) {
        metadata_free(head->metadata);
        head->metadata = metadata_ref(head->table->metadata);
    }
}

static void look_up_contents(Head *head) {
    for (size_t i = 0; i < head->manifests.count; i++)
        head->contents[i] = g_hash_table_lookup(head->known, head->manifests.items[i].location);
}

static MUST_USE Status learn(Head *head, ManifestFiles manifests, Error *err) {
    if (manifests.count == 0)
        return SINTER_OK;
    choose_metadata(head, manifests);
    Table view = *head->table;
    view.metadata = head->metadata;
    LiveFiles *files = NULL;
    TRY(table_files_in(&view, manifests, &files, err));
    HeadListing *listing = listing_new(head);
    remember_all(head, live_files_defer(listing->arena, files), listing);
    look_up_contents(head);
    return SINTER_OK;
}

// Once half of a listing has left the head, the rest is read again so that all of it can go.
static void retire_listings(Head *head) {
    for (guint i = 0; i < head->listings->len; i++)
        ((HeadListing *)head->listings->pdata[i])->listed_weight = 0;
    for (size_t i = 0; i < head->manifests.count; i++)
        if (head->contents[i] && head->contents[i]->listing)
            head->contents[i]->listing->listed_weight += weight_of(head->contents[i]);
    for (guint i = head->listings->len; i-- > 0;) {
        HeadListing *listing = head->listings->pdata[i];
        if (listing->listed_weight * 2 >= listing->weight)
            continue;
        for (size_t j = 0; j < listing->locations.count; j++) {
            const HeadManifest *known = g_hash_table_lookup(head->known, listing->locations.items[j]);
            if (known && known->listing == listing)
                g_hash_table_remove(head->known, listing->locations.items[j]);
        }
        g_ptr_array_add(head->retired, g_ptr_array_steal_index_fast(head->listings, i));
    }
}

Status head_move(Head *head, const Snapshot *snapshot, Error *err) {
    arena_reset(head->current);
    head->manifests = (ManifestFiles){0};
    if (snapshot && head->planned->snapshot && snapshot->id == head->planned->snapshot->id)
        head->manifests = head->planned->manifests;
    else
        TRY(manifests_of_snapshot(head->table, head->current, snapshot, &head->manifests, err));
    head->contents = ARENA_NEW(head->current, const HeadManifest *, head->manifests.count);
    look_up_contents(head);
    guint retired_count = head->retired->len;
    retire_listings(head);
    if (head->retired->len > retired_count)
        look_up_contents(head);
    ManifestFiles unknown = {0};
    for (size_t i = 0; i < head->manifests.count; i++)
        if (!head->contents[i])
            VEC_PUSH(head->current, &unknown, head->manifests.items[i]);
    return learn(head, unknown, err);
}

static bool lacks_data_files(const Head *head, size_t index) {
    const HeadManifest *known = head->contents[index];
    return head->manifests.items[index].content == MANIFEST_DATA &&
           (!known->tally || tally_sum(known->tally).files != (int64_t)known->files.count);
}

bool head_is_complete(const Head *head) {
    for (size_t i = 0; i < head->manifests.count; i++)
        if (lacks_data_files(head, i))
            return false;
    return true;
}

Status head_complete(Head *head, Error *err) {
    ManifestFiles partial = {0};
    for (size_t i = 0; i < head->manifests.count; i++)
        if (lacks_data_files(head, i))
            VEC_PUSH(head->current, &partial, head->manifests.items[i]);
    return learn(head, partial, err);
}

void head_trim(Head *head) {
    g_ptr_array_set_size(head->retired, 0);
}

FileList head_files(const Head *head, ManifestContent content, Arena *arena) {
    size_t count = 0;
    for (size_t i = 0; i < head->manifests.count; i++)
        count += head->manifests.items[i].content == content ? head->contents[i]->files.count : 0;
    FileList all = {ARENA_NEW(arena, const LiveFile *, count)};
    for (size_t i = 0; i < head->manifests.count; i++)
        for (size_t j = 0; head->manifests.items[i].content == content && j < head->contents[i]->files.count;
             j++)
            all.items[all.count++] = head->contents[i]->files.items[j];
    return all;
}

Tally *head_total(const Head *head, Arena *arena) {
    Tally *total = ARENA_NEW(arena, Tally, 1);
    for (size_t i = 0; i < head->manifests.count; i++) {
        if (!head->contents[i]->tally)
            return NULL;
        tally_add(total, head->contents[i]->tally);
    }
    return total;
}

void head_note_copy(Head *head, const char *location, const HeadManifest *const *sources, size_t count,
                    FileList removed) {
    size_t file_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!sources[i]->tally || (sources[i]->listing && !sources[i]->listing->borrows_plan))
            return;
        file_count += sources[i]->files.count;
    }
    HeadListing *listing = listing_new(head);
    listing->borrows_plan = true;
    Tally *tally = ARENA_NEW(listing->arena, Tally, 1), less = {0};
    g_autoptr(GHashTable) gone = g_hash_table_new(live_file_key_hash, live_file_key_equal);
    for (size_t i = 0; i < removed.count; i++) {
        g_hash_table_add(gone, (void *)removed.items[i]);
        DataFile described = live_file_describe(removed.items[i]);
        tally_count(&less, &described);
    }
    HeadManifest *copy = ARENA_NEW(listing->arena, HeadManifest, 1);
    *copy = (HeadManifest){{ARENA_NEW(listing->arena, const LiveFile *, file_count)}, tally, listing};
    for (size_t i = 0; i < count; i++) {
        tally_add(tally, sources[i]->tally);
        for (size_t j = 0; j < sources[i]->files.count; j++)
            if (!g_hash_table_contains(gone, sources[i]->files.items[j]))
                copy->files.items[copy->files.count++] = sources[i]->files.items[j];
    }
    tally_subtract(tally, &less);
    remember(head, listing->arena, location, copy);
}
