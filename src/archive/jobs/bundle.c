#include "archive/jobs/bundle.h"

#include "base/json_load.h"
#include "schedule/vault.h"

#define MAGIC "sinter-archive-jobs "
#define HEADING MAGIC "1"
#define SPACE " \t\r\n"

// 200 bits, without the letters that look like digits.
#define KEY_ALPHABET "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
enum { KEY_LENGTH = 40 };

Status bundle_seal(Arena *arena, BundledJobs jobs, const char **text, const char **key, Error *err) {
    json_t *trees = json_array(), *contents = json_in_arena(arena, json_pack("{so}", "jobs", trees));
    const Vault *vault;
    for (size_t i = 0; i < jobs.count; i++)
        json_array_append(trees, (json_t *)jobs.items[i].tree);
    const char *plain = sql_json(arena, contents);
    if (jobs.count > BUNDLE_MAX_JOBS || strlen(plain) > BUNDLE_MAX_PLAIN_BYTES)
        return FAIL(err, SINTER_INVALID, "an export holds up to %d jobs and 4MB. Export them in parts",
                    BUNDLE_MAX_JOBS);
    TRY(vault_of_key(arena, "", &vault, err));
    *key = vault_random_text(vault, arena, KEY_ALPHABET, KEY_LENGTH);
    TRY(vault_of_key(arena, *key, &vault, err));
    *text = arena_printf(arena, HEADING "\n%s\n", vault_seal(vault, arena, HEADING, plain));
    return SINTER_OK;
}

static const char *past_mark(const char *text) {
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    return text + strspn(text, SPACE);
}

static MUST_USE Status unseal(Arena *arena, const char *text, const char *key, const char **out, Error *err) {
    const Vault *vault;
    g_autofree char *tidy_key = g_strchomp(g_ascii_strup(past_mark(key), -1));
    text = past_mark(text);
    if (strlen(text) > BUNDLE_MAX_BYTES)
        return FAIL(err, SINTER_INVALID, "the export passes the limit of 6MB");
    if (!g_str_has_prefix(text, MAGIC))
        return FAIL(err, SINTER_INVALID, "this is not what `sinter archive export` writes");
    if (!g_str_has_prefix(text, HEADING) || g_ascii_isdigit(text[strlen(HEADING)]))
        return FAIL(err, SINTER_INVALID, "the export is from a later Sinter");
    if (strlen(tidy_key) != KEY_LENGTH)
        return FAIL(err, SINTER_INVALID, "an export's key has %d letters and digits", KEY_LENGTH);
    TRY(vault_of_key(arena, tidy_key, &vault, err));
    if (vault_unseal(vault, arena, HEADING, past_mark(text + strlen(HEADING)), out, err) != SINTER_OK)
        return FAIL(err, SINTER_INVALID, "the key is not this export's, or the export has been altered");
    return SINTER_OK;
}

Status bundle_open(Arena *arena, const char *text, const char *key, BundledJobs *out, Error *err) {
    const char *plain;
    TRY(unseal(arena, text, key, &plain, err));
    json_error_t problem;
    const json_t *export = json_in_arena(arena, json_load_bounded(str_of(plain), 0, &problem));
    if (!export) // Jansson's own reasons quote the text, which holds passwords
        return FAIL(err, SINTER_INVALID, "the export cannot be read: %s",
                    strcmp(problem.text, JSON_TOO_LARGE) == 0 ? JSON_TOO_LARGE : "it holds no valid JSON");
    const json_t *trees = json_object_get(export, "jobs");
    if (!json_array_size(trees) || json_array_size(trees) > BUNDLE_MAX_JOBS)
        return FAIL(err, SINTER_INVALID, "an export holds from 1 to %d jobs, and this does not",
                    BUNDLE_MAX_JOBS);
    *out = (BundledJobs){0};
    for (size_t i = 0; i < json_array_size(trees); i++) {
        VEC_PUSH(arena, out, (ArchiveJob){0});
        TRY(archive_job_from_tree(arena, json_array_get(trees, i), NULL, &out->items[i], err),
            "job %zu of the export", i + 1);
    }
    return SINTER_OK;
}
