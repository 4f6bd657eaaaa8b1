// Replies that carry metadata. Its stored text is copied into them, never parsed or encoded again.
#include "server/iceberg/call.h"

#include <inttypes.h>
#include <xxhash.h>

static Str bytes_str(GBytes *bytes) {
    gsize size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    return (Str){data, size};
}

static void append(GString *out, Str text) {
    g_string_append_len(out, (const char *)text.data, (gssize)text.size);
}

static GString *begin_reply(const char *file, size_t size_bytes) {
    GString *out = g_string_sized_new(size_bytes + (file ? strlen(file) : 0) + 64);
    json_auto_t *location = json_of_text(file);
    char *spelled = file ? json_dumps(location, JSON_ENCODE_ANY) : NULL;
    if (spelled)
        g_string_append_printf(out, "{\"metadata-location\":%s,\"metadata\":", spelled);
    else
        g_string_append(out, "{\"metadata\":");
    free(spelled);
    return out;
}

static void finish_reply(Request *request, GString *out) {
    g_string_append_c(out, '}');
    reply_bytes(request, "application/json", g_string_free_to_bytes(out));
}

// A metadata file never changes, but a name such as v1.metadata.json can be used again.
static const char *tag_of(Request *request, const char *file, Str text, const char *variant) {
    uint64_t hash = XXH3_64bits_withSeed(text.data, text.size, XXH3_64bits(file, strlen(file)));
    const char *tag = arena_printf(request->arena, "\"%016" PRIx64 "%s\"", hash, variant);
    reply_header(request, "ETag", tag);
    return tag;
}

static bool reply_unchanged(Request *request, const char *tag) {
    const char *known = request_header(request, "if-none-match");
    bool is_known =
        known && strcmp(request->method, "GET") == 0 && (strstr(known, tag) || strcmp(known, "*") == 0);
    if (is_known)
        reply_code(request, 304);
    return is_known;
}

void reply_document(Request *request, Document document) {
    Str text = bytes_str(document.json);
    if (document.file && reply_unchanged(request, tag_of(request, document.file, text, "")))
        return;
    GString *out = begin_reply(document.file, text.size);
    append(out, text);
    finish_reply(request, out);
}

// Leaves out the snapshots that no branch or tag points at.
static void reply_heads(Request *request, const Metadata *metadata) {
    if (reply_unchanged(request, tag_of(request, metadata->file, metadata->text, "-refs")))
        return;
    g_autoptr(GHashTable) heads = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < metadata->refs.count; i++)
        g_hash_table_add(heads, &metadata->refs.items[i].snapshot_id);
    const Snapshot *snapshots = metadata->snapshots.items;
    size_t count = metadata->snapshots.count;
    const uint8_t *start = metadata->text.data, *end = start + metadata->text.size;
    const uint8_t *list_start = count ? snapshots[0].text.data : end;
    const uint8_t *list_end = count ? snapshots[count - 1].text.data + snapshots[count - 1].text.size : end;

    GString *out = begin_reply(metadata->file, metadata->text.size - (size_t)(list_end - list_start));
    append(out, (Str){start, (size_t)(list_start - start)});
    for (size_t i = 0, kept = 0; i < count; i++)
        if (g_hash_table_contains(heads, &snapshots[i].id)) {
            g_string_append(out, kept++ ? "," : "");
            append(out, snapshots[i].text);
        }
    append(out, (Str){list_end, (size_t)(end - list_end)});
    finish_reply(request, out);
}

Status handle_load_table(Request *request, Error *err) {
    Call call;
    TRY(call_begin(request, &call, err));
    const char *snapshots = request_query(request, "snapshots") ?: "all";
    if (g_ascii_strcasecmp(snapshots, "refs") == 0) {
        const Metadata *metadata;
        TRY(call_explain_load(&call, shelf_load_metadata(call.shelf, call.name, &metadata, err), err));
        reply_heads(request, metadata);
        return SINTER_OK;
    }
    if (g_ascii_strcasecmp(snapshots, "all") != 0)
        return FAIL(err, SINTER_INVALID, "snapshots must be all or refs");
    Document document;
    TRY(call_explain_load(&call, shelf_load(call.shelf, call.name, &document, err), err));
    reply_document(request, document);
    return SINTER_OK;
}
