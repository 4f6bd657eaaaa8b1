#include "format/puffin.h"

#include "format/deletion_vector.h"
#include "format/metadata_columns.h"

#define MAGIC "PFA1"

static MUST_USE Status describe(const PuffinVector *vector, json_t *blobs, Error *err) {
    g_autofree char *cardinality = g_strdup_printf("%" G_GINT64_FORMAT, vector->cardinality);
    // The snapshot and its sequence number are not known yet, and the specification has -1 for that.
    json_t *blob =
        json_pack("{ss s[i] si si sI sI s{ss ss}}", "type", "deletion-vector-v1", "fields", FIELD_ID_POSITION,
                  "snapshot-id", -1, "sequence-number", -1, "offset", (json_int_t)vector->offset_bytes,
                  "length", (json_int_t)vector->size_bytes, "properties", "referenced-data-file",
                  vector->data_location, "cardinality", cardinality);
    if (json_array_append_new(blobs, blob) != 0)
        return FAIL(err, SINTER_UNSUPPORTED, "a Puffin file cannot name %s, which is not UTF-8",
                    vector->data_location);
    return SINTER_OK;
}

static MUST_USE Status append(Upload *upload, const Str *parts, size_t count, int64_t *size_bytes,
                              Error *err) {
    for (size_t i = 0; i < count; i++)
        *size_bytes += (int64_t)parts[i].size;
    return upload_append(upload, parts, count, err);
}

static MUST_USE Status append_footer(Upload *upload, json_t *blobs, int64_t *size_bytes, Error *err) {
    json_auto_t *footer =
        json_pack("{sO s{ss}}", "blobs", blobs, "properties", "created-by", "Sinter " SINTER_VERSION);
    g_autofree char *payload = json_dumps(footer, JSON_COMPACT);
    if (!payload)
        return FAIL(err, SINTER_NO_MEMORY, "the system refused memory for a Puffin footer");
    const uint32_t size_and_flags[] = {(uint32_t)strlen(payload), 0};
    Str parts[] = {str_of(MAGIC),
                   str_of(payload),
                   {(const uint8_t *)size_and_flags, sizeof size_and_flags},
                   str_of(MAGIC)};
    return append(upload, parts, G_N_ELEMENTS(parts), size_bytes, err);
}

Status puffin_write_vectors(Budget *budget, Upload *upload, PuffinVector *vectors, size_t count,
                            int64_t *file_size_bytes, Error *err) {
    json_auto_t *blobs = json_array();
    g_auto(Buffer) blob = {.budget = budget};
    Str bytes = str_of(MAGIC);
    *file_size_bytes = 0;
    TRY(append(upload, &bytes, 1, file_size_bytes, err));
    for (PuffinVector *vector = vectors; vector < vectors + count; vector++) {
        blob.size = 0;
        TRY(deletion_vector_encode(vector->positions, &blob, err));
        vector->offset_bytes = *file_size_bytes;
        vector->size_bytes = (int64_t)blob.size;
        vector->cardinality = position_set_count(vector->positions, 0, INT64_MAX);
        TRY(describe(vector, blobs, err));
        bytes = buffer_str(&blob);
        TRY(append(upload, &bytes, 1, file_size_bytes, err));
    }
    TRY(append_footer(upload, blobs, file_size_bytes, err));
    return upload_finish(upload, err);
}
