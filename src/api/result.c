#include "api/result.h"

#include <time.h>

json_t *result_text(const char *text) {
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *result_count(int64_t count) {
    return count < 0 ? json_null() : json_integer(count);
}

json_t *result_snapshot_id(int64_t id) {
    return id != NO_SNAPSHOT ? json_sprintf("%" G_GINT64_FORMAT, id) : json_null();
}

json_t *result_snapshot(const Snapshot *snapshot) {
    return result_snapshot_id(snapshot ? snapshot->id : NO_SNAPSHOT);
}

json_t *result_time(int64_t epoch_ms) {
    int ms = (int)((epoch_ms % 1000 + 1000) % 1000);
    time_t seconds = epoch_ms / 1000 - (epoch_ms % 1000 < 0);
    struct tm utc;
    if (!gmtime_r(&seconds, &utc) || utc.tm_year < 1 - 1900 || utc.tm_year > 9999 - 1900)
        return json_null();
    return json_sprintf("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                        utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, ms);
}

static void release(void *json) {
    json_decref(json);
}

json_t *result_keep(Arena *arena, json_t *json) {
    return arena_defer(arena, json, release);
}

json_t *result_object(const ResultEntry *entries, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new_nocheck(object, entries[i].key, entries[i].value);
    return object;
}

json_t *result_partition(Arena *scratch, const Partition *partition) {
    const char *label = partition_label(scratch, partition->spec, partition->values);
    return result_text(*label ? label : NULL);
}
