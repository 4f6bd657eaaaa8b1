#include "table/manifest_sink.h"

enum { DEFAULT_TARGET_BYTES = 8 * 1024 * 1024, SHARE_OF_MEMORY = 32 };

Status manifest_target_size(const Metadata *metadata, int64_t *size_bytes, Error *err) {
    *size_bytes = DEFAULT_TARGET_BYTES;
    return metadata_property_int(metadata, "commit.manifest.target-size-bytes", 1, size_bytes, err);
}

Status manifest_sink_target_size(const Table *table, int64_t wanted_size_bytes, int64_t *out, Error *err) {
    if (!wanted_size_bytes)
        TRY(manifest_target_size(table->metadata, &wanted_size_bytes, err));
    *out = MIN(wanted_size_bytes, (int64_t)(budget_limit_bytes(table->context->budget) / SHARE_OF_MEMORY));
    return SINTER_OK;
}

void manifest_sink_clear(ManifestSink *sink) {
    g_clear_pointer(&sink->writer, manifest_writer_free);
    g_clear_pointer(&sink->metadata, metadata_free);
}

Status manifest_sink_flush(ManifestSink *sink, Error *err) {
    g_autoptr(ManifestWriter) writer = g_steal_pointer(&sink->writer);
    if (!writer)
        return SINTER_OK;
    const char *location = transaction_name_manifest(sink->transaction);
    ManifestFile manifest;
    Str avro;
    TRY(manifest_writer_finish(writer, sink->arena, location, &avro, &manifest, err));
    TRY(store_write(transaction_table(sink->transaction)->store, location, avro, err));
    VEC_PUSH(sink->arena, &sink->manifests, manifest);
    return SINTER_OK;
}

static MUST_USE Status open_for(ManifestSink *sink, int32_t spec_id, ManifestContent content, Error *err) {
    bool needs_another = true;
    if (sink->writer && sink->options.spec->id == spec_id && sink->options.content == content)
        TRY(manifest_writer_reaches(sink->writer, sink->target_size_bytes, &needs_another, err));
    if (!needs_another)
        return SINTER_OK;
    TRY(manifest_sink_flush(sink, err));
    const Table *table = transaction_table(sink->transaction);
    metadata_free(sink->metadata);
    sink->metadata = metadata_ref(table->metadata);
    TRY(manifest_sink_target_size(table, sink->wanted_size_bytes, &sink->target_size_bytes, err));
    sink->options = (ManifestWriterOptions){transaction_first_metadata(sink->transaction)->format_version,
                                            content, metadata_spec(sink->metadata, spec_id),
                                            transaction_snapshot_id(sink->transaction)};
    if (!sink->options.spec)
        return FAIL(err, SINTER_INVALID, "the table has no partition spec %d", spec_id);
    return manifest_writer_new(table->context->budget, &sink->options, &sink->writer, err);
}

static MUST_USE Status make_room(ManifestSink *sink, const DataFile *file, Error *err) {
    tally_count(&sink->tally, file);
    return open_for(sink, file->spec_id, file->content == CONTENT_DATA ? MANIFEST_DATA : MANIFEST_DELETES,
                    err);
}

Status manifest_sink_add(ManifestSink *sink, const DataFile *file, int64_t sequence_number, Error *err) {
    TRY(make_room(sink, file, err));
    return manifest_writer_add(sink->writer, file, sequence_number, err);
}

Status manifest_sink_keep(ManifestSink *sink, const ManifestEntry *entry, Error *err) {
    TRY(make_room(sink, &entry->file, err));
    return manifest_writer_keep(sink->writer, entry, err);
}

Status manifest_sink_keep_encoded(ManifestSink *sink, const ManifestWriterOptions *encoded_for,
                                  const EncodedEntry *entry, Error *err) {
    TRY(open_for(sink, encoded_for->spec->id, encoded_for->content, err));
    return manifest_writer_keep_encoded(sink->writer, entry, err);
}

static MUST_USE Status remove_file(ManifestSink *sink, const LiveFile *file, Error *err) {
    ManifestEntry entry = {
        .sequence_number = file->sequence_number,
        .file_sequence_number = file->file_sequence_number,
        .file = live_file_describe(file),
    };
    TRY(make_room(sink, &entry.file, err));
    return manifest_writer_delete(sink->writer, &entry, err);
}

Status manifest_sink_add_all(ManifestSink *sink, const DataFile *const *files, size_t count,
                             int64_t sequence_number, Error *err) {
    g_autofree bool *done = g_new0(bool, count + 1);
    for (size_t first = 0; first < count; first++)
        for (size_t i = done[first] ? count : first; i < count; i++)
            if (files[i]->spec_id == files[first]->spec_id) {
                TRY(manifest_sink_add(sink, files[i], sequence_number, err));
                done[i] = true;
            }
    return manifest_sink_flush(sink, err);
}

Status manifest_sink_remove_all(ManifestSink *sink, FileList files, Error *err) {
    g_autofree bool *done = g_new0(bool, files.count + 1);
    for (size_t first = 0; first < files.count; first++)
        for (size_t i = done[first] ? files.count : first; i < files.count; i++)
            if (files.items[i]->partition->spec->id == files.items[first]->partition->spec->id) {
                TRY(remove_file(sink, files.items[i], err));
                done[i] = true;
            }
    return manifest_sink_flush(sink, err);
}
