// Any text, as a location, a URL, a database's place or the name of a table, a bucket or a file. The parts
// that are found lie within it, and what a name records is spelled the same way again.
#include "archive/place.h"
#include "catalog/driver.h"
#include "maintain/orphans/sweep.h"
#include "maintain/plan/run_mark.h"
#include "net/http.h"
#include "server/buckets/buckets.h"
#include "store/location.h"
#include "table/commit_order.h"

static void assert_within(const char *text, const void *part, size_t size) {
    g_assert_true(!part || ((const char *)part >= text && (const char *)part + size <= text + strlen(text)));
}

static void try_location(Arena *arena, const char *text) {
    assert_within(text, location_local_path(text), 0);
    assert_within(text, location_bare_path(text), 0);
    g_assert_cmpstr(location_name(location_join(arena, text, "x")), ==, "x");
    g_assert_nonnull(location_from(arena, "/folder", text));
    location_holds_secret(text);
    ObjectName name;
    if (location_split(text, &name)) {
        assert_within(text, name.authority.data, name.authority.size);
        assert_within(text, name.key, 0);
    }
    PathMaps maps = {0};
    if (path_maps_add(arena, text, &maps, &(Error){0}) == SINTER_OK)
        g_assert_true(g_str_has_suffix(
            path_maps_apply(&maps, arena, location_join(arena, maps.items[0].from, "x")), "x"));
}

static void try_url(Arena *arena, const char *text) {
    UrlParts parts = url_split(text);
    assert_within(text, parts.host.data, parts.host.size);
    assert_within(text, parts.path.data, parts.path.size);
    assert_within(text, parts.query.data, parts.query.size);
    g_assert_cmpuint(strlen(url_shown(arena, text)), <=, strlen(text));
    ArchivePlace place;
    Error err = {""};
    g_assert_true(place_parse(arena, text, &place, &err) == SINTER_OK ? place.shown != NULL : *err.message);
    assert_within(text, place_odbc_string(text, &(bool){false}), 0);
}

static void try_file_name(Arena *arena, const char *text) {
    CommitPosition position, same_position;
    RunMark mark, same_mark;
    if (commit_position_parse(text, &position)) {
        const char *prefix = commit_position_prefix(arena, position);
        g_assert_true(commit_position_parse(prefix, &same_position));
        g_assert_cmpmem(&position, sizeof position, &same_position, sizeof position);
    }
    if (run_mark_parse(text, &mark)) {
        assert_within(text, mark.run_id.data, mark.run_id.size);
        const char *name = arena_printf(arena, "sinter-1-2-%s%s", run_mark_text(arena, mark),
                                        (const char *)mark.run_id.data);
        g_assert_true(run_mark_parse(name, &same_mark) && same_mark.order == mark.order &&
                      same_mark.left == mark.left && same_mark.target_size_bytes == mark.target_size_bytes);
    }
    MetadataName metadata = metadata_name_parse(text);
    g_assert_true(metadata.style == NAME_OTHER || metadata.version >= 0);
    g_assert_cmpint(path_shows_table(text), <=, (ptrdiff_t)strlen(text));
    path_is_hidden(text, NULL);
    path_is_spared(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    const char *text = arena_text(arena, (Str){data, size}), *bucket;
    try_location(arena, text);
    try_url(arena, text);
    try_file_name(arena, text);
    TableName table;
    Error err;
    if (table_name_parse(arena, text, &table, &err) == SINTER_OK)
        g_assert_true(*table.name);
    if (bucket_name_parse(arena, text, &bucket, &err) == SINTER_OK)
        g_assert_true(*bucket && !strchr(bucket, '/'));
    return 0;
}
