#include "table/delete_audit.h"

#include "store/location.h"

#include <inttypes.h>

enum { BUDGET_PER_MANIFEST_BYTE = 128 }; // a manifest is compressed, and its listing is not

static MUST_USE Status check_within(const char *name, int64_t number, const char *limit_name, int64_t limit,
                                    Error *err) {
    REQUIRE(number <= limit,
            "%s has the sequence number %" PRId64 ", but %s is only %" PRId64
            ", so deletes would reach the wrong rows of new files",
            name, number, limit_name, limit);
    return SINTER_OK;
}

Status audit_sequence_numbers(const LiveFiles *live, Error *err) {
    if (!live->snapshot || live->metadata->format_version < 2)
        return SINTER_OK;
    static const char OWN[] = "its snapshot's", LAST[] = "the table's last-sequence-number";
    int64_t own = live->snapshot->sequence_number, last = live->metadata->last_sequence_number;
    TRY(check_within("the snapshot", own, LAST, last, err));
    for (size_t i = 0; i < live->data.count; i++)
        TRY(check_within(live->data.items[i]->location, live->data.items[i]->sequence_number, LAST, last,
                         err));
    for (size_t i = 0; i < live->deletes.count; i++)
        if (live->deletes.items[i]->content == CONTENT_EQUALITY_DELETES)
            TRY(check_within(live->deletes.items[i]->location, live->deletes.items[i]->sequence_number, OWN,
                             own, err));
    // Rows can move into a partition whose deletes the filter left out.
    for (size_t i = 0; i < live->manifests.count; i++)
        if (live->manifests.items[i].content == MANIFEST_DELETES)
            TRY(check_within(live->manifests.items[i].location, live->manifests.items[i].sequence_number, OWN,
                             own, err));
    return SINTER_OK;
}

static MUST_USE Status find_strays(Table *table, ManifestFiles manifests, GHashTable *by_path,
                                   GHashTable *out, Error *err) {
    g_autoptr(LiveFiles) listed = NULL;
    TRY(table_files_in(table, manifests, &listed, err));
    for (size_t i = 0; i < listed->deletes.count; i++) {
        const LiveFile *deletes = listed->deletes.items[i];
        const char *target = deletes->referenced_data_file;
        const LiveFile *data = target ? g_hash_table_lookup(by_path, location_bare_path(target)) : NULL;
        if (data && data->sequence_number <= deletes->sequence_number &&
            !partition_key_equal(data->partition, deletes->partition))
            g_hash_table_add(out, (void *)data);
    }
    return SINTER_OK;
}

Status audit_stray_deletes(Table *table, const LiveFiles *live, GHashTable *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    ManifestFiles all = {0};
    for (size_t i = 0; i < live->manifests.count && live->data.count; i++)
        if (live->manifests.items[i].content == MANIFEST_DELETES)
            VEC_PUSH(scratch, &all, live->manifests.items[i]);
    g_autoptr(GHashTable) by_path = g_hash_table_new(location_key_hash, g_str_equal);
    for (size_t i = 0; i < live->data.count && all.count; i++)
        g_hash_table_insert(by_path, (void *)location_bare_path(live->data.items[i]->location),
                            (void *)live->data.items[i]);
    int64_t most_bytes = (int64_t)(budget_limit_bytes(table->context->budget) / BUDGET_PER_MANIFEST_BYTE);
    for (size_t next = 0; next < all.count;) {
        ManifestFiles some = {.items = all.items + next};
        for (int64_t size_bytes = 0; next < all.count && size_bytes <= most_bytes; some.count++)
            count_add(&size_bytes, all.items[next++].length_bytes);
        TRY(find_strays(table, some, by_path, out, err));
    }
    return SINTER_OK;
}
