#include "table/manifest_sink.h"

enum { DEFAULT_TARGET_BYTES = 8 * 1024 * 1024 };

Status manifest_target_size(const Metadata *metadata, int64_t *size_bytes, Error *err) {
    *size_bytes = DEFAULT_TARGET_BYTES;
    return metadata_property_int(metadata, "commit.manifest.target-size-bytes", 1, size_bytes, err);
}

void manifest_sink_clear(ManifestSink *sink) {
    g_clear_pointer(&sink->writer, manifest_writer_free);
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

static MUST_USE Status make_room(ManifestSink *sink, const DataFile *file, Error *err) {
    ManifestContent content = file->content == CONTENT_DATA ? MANIFEST_DATA : MANIFEST_DELETES;
    tally_count(&sink->tally, file);
    if (sink->writer && sink->options.spec->id == file->spec_id && sink->options.content == content &&
        (int64_t)manifest_writer_size_bytes(sink->writer) < sink->target_size_bytes)
        return SINTER_OK;
    TRY(manifest_sink_flush(sink, err));
    const Metadata *metadata = transaction_first_metadata(sink->transaction);
    Budget *budget = transaction_table(sink->transaction)->context->budget;
    TRY(manifest_target_size(metadata, &sink->target_size_bytes, err));
    sink->target_size_bytes = MIN(sink->target_size_bytes, (int64_t)(budget_limit_bytes(budget) / 32));
    sink->options =
        (ManifestWriterOptions){metadata->format_version, content, metadata_spec(metadata, file->spec_id),
                                transaction_snapshot_id(sink->transaction)};
    if (!sink->options.spec)
        return FAIL(err, SINTER_INVALID, "the table has no partition spec %d", file->spec_id);
    return manifest_writer_new(budget, &sink->options, &sink->writer, err);
}

Status manifest_sink_add(ManifestSink *sink, const DataFile *file, int64_t sequence_number, Error *err) {
    TRY(make_room(sink, file, err));
    return manifest_writer_add(sink->writer, file, sequence_number, err);
}

Status manifest_sink_remove(ManifestSink *sink, const LiveFile *file, Error *err) {
    ManifestEntry entry = {
        .sequence_number = file->sequence_number,
        .file_sequence_number = file->file_sequence_number,
        .file = live_file_describe(file),
    };
    TRY(make_room(sink, &entry.file, err));
    return manifest_writer_delete(sink->writer, &entry, err);
}
