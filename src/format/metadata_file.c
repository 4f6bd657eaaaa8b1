// How a version of the metadata is stored, and which earlier files then go.
#include "format/codec.h"
#include "format/metadata_edit.h"
#include "format/metadata_folders.h"
#include "store/location.h"

static MUST_USE Status choose_codec(const Metadata *metadata, Codec *out, Error *err) {
    const char *name = metadata_property(metadata, "write.metadata.compression-codec");
    *out = name && g_ascii_strcasecmp(name, "gzip") == 0 ? CODEC_GZIP : CODEC_NONE;
    if (name && *out == CODEC_NONE && g_ascii_strcasecmp(name, "none") != 0)
        return FAIL(err, SINTER_UNSUPPORTED,
                    "the table property write.metadata.compression-codec is \"%s\"; it must be none or gzip",
                    name);
    return SINTER_OK;
}

Status metadata_check_writable(const Metadata *metadata, Error *err) {
    if (metadata->format_version >= 3 && metadata->next_row_id < 0)
        return FAIL(
            err, SINTER_UNSUPPORTED,
            "the table is in format version 3 but has no next-row-id, so a commit might use row ids twice");
    Codec codec;
    int64_t limit;
    TRY(choose_codec(metadata, &codec, err));
    return metadata_property_int(metadata, PREVIOUS_VERSIONS_KEY, 0, &limit, err);
}

const char *metadata_folder(const Metadata *metadata, Arena *arena) {
    return metadata_folder_named_by(metadata, arena, "write.metadata.path")
               ?: location_join(arena, metadata->location, "metadata");
}

Status metadata_encode(Metadata *metadata, const char *stem, Buffer *scratch, Str *out, Error *err) {
    Codec codec;
    TRY(choose_codec(metadata, &codec, err));
    // Java tells the codec by the name.
    metadata->file = arena_printf(metadata->arena, "%s%s.metadata.json", stem, codec ? ".gz" : "");
    *out = metadata->text;
    if (codec == CODEC_NONE)
        return SINTER_OK;
    g_autoptr(Codecs) codecs = codecs_new();
    scratch->size = 0;
    TRY(codec_compress(codecs, codec, 1, metadata->text, scratch, err));
    *out = buffer_str(scratch);
    return SINTER_OK;
}

void metadata_dropped_files(const Metadata *base, const Metadata *next, Arena *arena, MetadataFiles *out) {
    if (!metadata_property_is_true(next, "write.metadata.delete-after-commit.enabled"))
        return;
    // Compared by name alone, so that another spelling of a file we need does not condemn it.
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(needed, (void *)location_name(next->file));
    for (size_t i = 0; i < json_array_size(metadata_log(next)); i++)
        if (metadata_logged_file(next, i))
            g_hash_table_add(needed, (void *)location_name(metadata_logged_file(next, i)));

    // A copied table still logs the files of its original, which are not ours to delete.
    const char *folder = location_bare_path(location_join(arena, metadata_folder(next, arena), ""));
    for (size_t i = 0; i < json_array_size(metadata_log(base)); i++) {
        const char *file = metadata_logged_file(base, i);
        if (file && g_str_has_prefix(location_bare_path(file), folder) &&
            strstr(location_name(file), ".metadata.json") &&
            !g_hash_table_contains(needed, location_name(file)))
            VEC_PUSH(arena, out, file);
    }
}
