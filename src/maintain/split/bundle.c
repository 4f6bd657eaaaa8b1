#include "maintain/split/bundle.h"

#include "base/json_load.h"

#include <inttypes.h>
#include <xxhash.h>

enum { LEVEL = 1 };

void bundle_writer_clear(BundleWriter *writer) {
    upload_free(writer->upload);
    g_clear_pointer(&writer->codecs, codecs_free);
    buffer_free(&writer->packed);
}

Status bundle_begin(Store *store, Budget *budget, const char *location, BundleWriter *out, Error *err) {
    *out = (BundleWriter){location, .codecs = codecs_new(), .packed = {budget}};
    return store_begin_upload(store, location, &out->upload, err);
}

static const char *checksum_of(Arena *arena, Str bytes) {
    return arena_printf(arena, "%016" PRIx64, (uint64_t)XXH3_64bits(bytes.data, bytes.size));
}

Status bundle_add(BundleWriter *writer, Arena *arena, Str part, json_t **reference, Error *err) {
    writer->packed.size = 0;
    TRY(codec_compress(writer->codecs, CODEC_ZSTD, LEVEL, part, &writer->packed, err));
    Str packed = buffer_str(&writer->packed);
    TRY(upload_append(writer->upload, &packed, 1, err));
    *reference =
        json_in_arena(arena, json_pack("[IIIs]", (json_int_t)writer->size_bytes, (json_int_t)packed.size,
                                       (json_int_t)part.size, checksum_of(arena, packed)));
    writer->size_bytes += (int64_t)packed.size;
    return SINTER_OK;
}

Status bundle_finish(BundleWriter *writer, Store *store, Error *err) {
    TRY(upload_finish(writer->upload, err));
    return store_flush(store, err);
}

Status bundle_read(Store *store, const char *location, const json_t *reference, Buffer *out, Error *err) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Codecs) codecs = codecs_new();
    g_auto(Buffer) packed = {out->budget};
    json_int_t offset_bytes, packed_bytes, size_bytes;
    const char *checksum;
    REQUIRE(json_unpack((json_t *)reference, "[IIIs]", &offset_bytes, &packed_bytes, &size_bytes,
                        &checksum) == 0 &&
                offset_bytes >= 0 && packed_bytes > 0 && packed_bytes <= INT64_MAX - offset_bytes &&
                size_bytes >= 0,
            "a reference into %s is damaged", location);
    TRY(store_read(store, &(ReadRequest){location, READ_RANGE, offset_bytes, packed_bytes, .into = &packed},
                   1, err));
    REQUIRE(g_str_equal(checksum, checksum_of(scratch, buffer_str(&packed))),
            "%s has been changed or damaged", location);
    return codec_decompress(codecs, CODEC_ZSTD, buffer_str(&packed), (size_t)size_bytes, out, err);
}

Status parcel_put(Buffer *parcel, Str item, Error *err) {
    TRY(buffer_append(parcel, &(uint64_t){item.size}, sizeof(uint64_t), err));
    return buffer_append(parcel, item.data, item.size, err);
}

Status parcel_put_json(Buffer *parcel, json_t *item, Error *err) {
    g_autofree char *text = json_dumps(item, JSON_COMPACT);
    json_decref(item);
    return parcel_put(parcel, str_of(text), err);
}

Status parcel_take(Str *rest, Str *out, Error *err) {
    REQUIRE(rest->size >= sizeof(uint64_t) && load_u64(rest->data) <= rest->size - sizeof(uint64_t),
            "a part ends too soon");
    *out = (Str){rest->data + sizeof(uint64_t), load_u64(rest->data)};
    *rest = (Str){out->data + out->size, rest->size - sizeof(uint64_t) - out->size};
    return SINTER_OK;
}

Status parcel_take_json(Str *rest, Arena *arena, json_t **out, Error *err) {
    Str text;
    TRY(parcel_take(rest, &text, err));
    *out = json_in_arena(arena, json_load_bounded(text, 0, NULL));
    REQUIRE(json_is_object(*out), "a part is damaged");
    return SINTER_OK;
}
