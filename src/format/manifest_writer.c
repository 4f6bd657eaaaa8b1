// Writes manifests of versions 1 to 3, and works out their entries in the manifest list.
#include "format/avro/container.h"
#include "format/avro/data_schema.h"
#include "format/avro/encode.h"
#include "format/avro/values.h"
#include "format/manifest.h"

#include <math.h>
#include <stdlib.h>

enum { V1_BLOCK_SIZE_BYTES = 64 << 20 }; // a required field that no reader uses

// The least or greatest value so far of one partition field.
typedef struct {
    Value value; // null until there is one
    void *owned_bytes;
} Extreme;

typedef struct {
    bool contains_null, contains_nan;
    Extreme least, greatest;
} Summary;

struct ManifestWriter {
    ManifestWriterOptions options;
    Buffer bytes;
    AvroWriter avro;
    ManifestFile file;
    size_t summary_count;
    Summary summaries[];
};

// ---- The header

// clang-format off
#define METRIC_MAP(id, name, key_id, value_id, type)                                                         \
    AVRO_OPTIONAL(id, name, "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                         \
        AVRO_RECORD_OF("k" #key_id "_v" #value_id,                                                           \
            AVRO_FIELD(key_id, key, AVRO_TYPE(int)) "," AVRO_FIELD(value_id, value, AVRO_TYPE(type))) "}")

// The %s is for the fields of the partition.
#define FIRST_FILE_FIELDS                                                                                    \
    AVRO_FIELD(100, file_path, AVRO_TYPE(string)) ","                                                        \
    AVRO_FIELD(101, file_format, AVRO_TYPE(string)) ","                                                      \
    AVRO_FIELD(102, partition, AVRO_RECORD_OF("r102", "%s")) ","                                             \
    AVRO_FIELD(103, record_count, AVRO_TYPE(long)) ","                                                       \
    AVRO_FIELD(104, file_size_in_bytes, AVRO_TYPE(long)) ","

#define MIDDLE_FILE_FIELDS                                                                                   \
    METRIC_MAP(108, column_sizes, 117, 118, long) ","                                                        \
    METRIC_MAP(109, value_counts, 119, 120, long) ","                                                        \
    METRIC_MAP(110, null_value_counts, 121, 122, long) ","                                                   \
    METRIC_MAP(137, nan_value_counts, 138, 139, long) ","                                                    \
    METRIC_MAP(125, lower_bounds, 126, 127, bytes) ","                                                       \
    METRIC_MAP(128, upper_bounds, 129, 130, bytes) ","                                                       \
    AVRO_OPTIONAL(131, key_metadata, AVRO_TYPE(bytes)) ","                                                   \
    AVRO_OPTIONAL(132, split_offsets, AVRO_LIST_OF(133, AVRO_TYPE(long))) ","

#define V1_SCHEMA AVRO_RECORD_OF("manifest_entry",                                                           \
    AVRO_FIELD(0, status, AVRO_TYPE(int)) ","                                                                \
    AVRO_FIELD(1, snapshot_id, AVRO_TYPE(long)) ","                                                          \
    AVRO_FIELD(2, data_file, AVRO_RECORD_OF("r2",                                                            \
        FIRST_FILE_FIELDS                                                                                    \
        AVRO_FIELD(105, block_size_in_bytes, AVRO_TYPE(long)) ","                                            \
        MIDDLE_FILE_FIELDS                                                                                   \
        AVRO_OPTIONAL(140, sort_order_id, AVRO_TYPE(int)))))

#define LATER_SCHEMA(last_fields) AVRO_RECORD_OF("manifest_entry",                                                 \
    AVRO_FIELD(0, status, AVRO_TYPE(int)) ","                                                                \
    AVRO_OPTIONAL(1, snapshot_id, AVRO_TYPE(long)) ","                                                       \
    AVRO_OPTIONAL(3, sequence_number, AVRO_TYPE(long)) ","                                                   \
    AVRO_OPTIONAL(4, file_sequence_number, AVRO_TYPE(long)) ","                                              \
    AVRO_FIELD(2, data_file, AVRO_RECORD_OF("r2",                                                            \
        AVRO_FIELD(134, content, AVRO_TYPE(int)) ","                                                         \
        FIRST_FILE_FIELDS                                                                                    \
        MIDDLE_FILE_FIELDS                                                                                   \
        AVRO_OPTIONAL(135, equality_ids, AVRO_LIST_OF(136, AVRO_TYPE(int))) ","                              \
        AVRO_OPTIONAL(140, sort_order_id, AVRO_TYPE(int)) ","                                                \
        last_fields)))

#define V2_SCHEMA LATER_SCHEMA(AVRO_OPTIONAL(143, referenced_data_file, AVRO_TYPE(string)))

#define V3_SCHEMA LATER_SCHEMA(                                                                              \
    AVRO_OPTIONAL(142, first_row_id, AVRO_TYPE(long)) ","                                                    \
    AVRO_OPTIONAL(143, referenced_data_file, AVRO_TYPE(string)) ","                                          \
    AVRO_OPTIONAL(144, content_offset, AVRO_TYPE(long)) ","                                                  \
    AVRO_OPTIONAL(145, content_size_in_bytes, AVRO_TYPE(long)))
// clang-format on

// Takes over the reference.
static const char *json_text(Arena *arena, json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(json);
    return arena_defer(arena, text, free);
}

static const char *avro_schema_text(Arena *arena, const ManifestWriterOptions *options) {
    g_autoptr(GString) fields = g_string_new(NULL);
    for (size_t i = 0; i < options->spec->field_count; i++) {
        const PartitionField *field = &options->spec->fields[i];
        g_string_append(fields, i ? ",{\"name\":\"" : "{\"name\":\"");
        avro_append_name(fields, field->name);
        g_string_append(fields, "\",\"type\":[\"null\",");
        g_string_append(fields, json_text(arena, avro_primitive_schema(&field->type, field->field_id)));
        g_string_append_printf(fields, "],\"default\":null,\"field-id\":%d}", field->field_id);
    }
    int version = options->format_version;
    return arena_printf(arena, version == 1 ? V1_SCHEMA : version == 2 ? V2_SCHEMA : V3_SCHEMA, fields->str);
}

static Status write_header(ManifestWriter *writer, Error *err) {
    const ManifestWriterOptions *options = &writer->options;
    const PartitionSpec *spec = options->spec;
    g_autoptr(Arena) scratch = arena_new();
    const AvroProperty properties[] = {
        {"schema", json_text(scratch, schema_to_json(spec->schema))},
        {"schema-id", arena_printf(scratch, "%d", spec->schema->id)},
        {"partition-spec", json_text(scratch, partition_fields_to_json(spec))},
        {"partition-spec-id", arena_printf(scratch, "%d", spec->id)},
        {"format-version", arena_printf(scratch, "%d", options->format_version)},
        {"content", options->content == MANIFEST_DATA ? "data" : "deletes"}, // not in version 1
    };
    return avro_writer_open(&writer->avro, avro_schema_text(scratch, options), CODEC_DEFLATE, properties,
                            G_N_ELEMENTS(properties) - (options->format_version == 1), &writer->bytes, err);
}

Status manifest_writer_new(Budget *budget, const ManifestWriterOptions *options, ManifestWriter **out,
                           Error *err) {
    int version = options->format_version;
    if (version < 1 || version > 3)
        return FAIL(err, SINTER_UNSUPPORTED, "Sinter cannot write manifests of version %d", version);
    if (version == 1 && options->content != MANIFEST_DATA)
        return FAIL(err, SINTER_INVALID, "a version 1 table cannot have delete files");
    TRY(partition_spec_check_writable(options->spec, err));
    size_t count = options->spec->field_count;
    g_autoptr(ManifestWriter) writer = g_malloc0(sizeof(ManifestWriter) + count * sizeof(Summary));
    writer->options = *options;
    writer->bytes.budget = budget;
    writer->file = (ManifestFile){
        .spec_id = options->spec->id,
        .content = options->content,
        .sequence_number = version == 1 ? 0 : MANIFEST_INHERIT,
        .min_sequence_number = version == 1 ? 0 : MANIFEST_INHERIT,
        .added_snapshot_id = options->snapshot_id,
    };
    writer->summary_count = count;
    for (size_t i = 0; i < count; i++)
        writer->summaries[i].least.value.is_null = writer->summaries[i].greatest.value.is_null = true;
    TRY(write_header(writer, err));
    *out = g_steal_pointer(&writer);
    return SINTER_OK;
}

void manifest_writer_free(ManifestWriter *writer) {
    if (!writer)
        return;
    for (size_t i = 0; i < writer->summary_count; i++) {
        g_free(writer->summaries[i].least.owned_bytes);
        g_free(writer->summaries[i].greatest.owned_bytes);
    }
    avro_writer_clear(&writer->avro);
    buffer_free(&writer->bytes);
    g_free(writer);
}

// ---- Partition summaries

static void set_extreme(Extreme *extreme, const Type *type, const Value *value) {
    extreme->value = *value;
    if (value_member(type) != VALUE_BYTES)
        return;
    g_free(extreme->owned_bytes);
    extreme->value.bytes.data = extreme->owned_bytes = g_memdup2(value->bytes.data, value->bytes.size);
}

static void summarise(Summary *summary, const Type *type, const Value *value) {
    if (value->is_null) {
        summary->contains_null = true;
    } else if (value_member(type) == VALUE_REAL && isnan(value->real)) {
        summary->contains_nan = true;
    } else {
        if (summary->least.value.is_null || value_compare(type, value, &summary->least.value) < 0)
            set_extreme(&summary->least, type, value);
        if (value_compare(type, value, &summary->greatest.value) > 0)
            set_extreme(&summary->greatest, type, value);
    }
}

static Str bound_of(Arena *arena, const Type *type, const Extreme *extreme) {
    ValueScratch scratch;
    return extreme->value.is_null ? (Str){0}
                                  : arena_copy(arena, value_to_bytes(type, &extreme->value, &scratch));
}

static void finish_summaries(const ManifestWriter *writer, Arena *arena, ManifestFile *out) {
    for (size_t i = 0; i < writer->summary_count; i++) {
        const Type *type = &writer->options.spec->fields[i].type;
        const Summary *summary = &writer->summaries[i];
        // Java has long ordered UUIDs as signed numbers, so no range suits every reader, and it takes a
        // missing bound to mean that there are only nulls. Having no summaries misleads nobody.
        if (type->kind == TYPE_UUID && value_compare(type, &summary->least.value, &summary->greatest.value)) {
            out->partitions.count = 0;
            return;
        }
        VEC_PUSH(arena, &out->partitions,
                 (PartitionSummary){summary->contains_null,
                                    {true, summary->contains_nan},
                                    bound_of(arena, type, &summary->least),
                                    bound_of(arena, type, &summary->greatest)});
    }
    out->has_partitions = true;
}

// ---- Entries

// `offset` is that of a count in ColumnMetrics.
static int64_t count_at(const ColumnMetrics *column, size_t offset) {
    return (int64_t)load_u64((const char *)column + offset);
}

static void put_counts(GString *out, const FileMetrics *metrics, size_t offset) {
    const ColumnMetrics *columns = metrics->columns.items;
    size_t known = 0;
    for (size_t i = 0; i < metrics->columns.count; i++)
        known += count_at(&columns[i], offset) >= 0;
    // An empty map rather than null: some readers look a column up without asking if the map is there.
    avro_put_presence(out, true);
    avro_begin_items(out, known);
    for (size_t i = 0; i < metrics->columns.count; i++) {
        if (count_at(&columns[i], offset) < 0)
            continue;
        avro_put_long(out, columns[i].field_id);
        avro_put_long(out, count_at(&columns[i], offset));
    }
    avro_end_items(out);
}

static void put_bounds(GString *out, const FileMetrics *metrics, bool upper) {
    const ColumnMetrics *columns = metrics->columns.items;
    size_t known = 0;
    for (size_t i = 0; i < metrics->columns.count; i++)
        known += (upper ? columns[i].upper_bound : columns[i].lower_bound).data != NULL;
    avro_put_presence(out, true);
    avro_begin_items(out, known);
    for (size_t i = 0; i < metrics->columns.count; i++) {
        Str bound = upper ? columns[i].upper_bound : columns[i].lower_bound;
        if (!bound.data)
            continue;
        avro_put_long(out, columns[i].field_id);
        avro_put_bytes(out, bound);
    }
    avro_end_items(out);
}

#define PUT_OPTIONAL_NUMBERS(out, vec)                                                                       \
    do {                                                                                                     \
        if (!avro_put_presence((out), (vec).count > 0))                                                      \
            break;                                                                                           \
        avro_begin_items((out), (vec).count);                                                                \
        for (size_t i_ = 0; i_ < (vec).count; i_++)                                                          \
            avro_put_long((out), (vec).items[i_]);                                                           \
        avro_end_items(out);                                                                                 \
    } while (0)

static void put_optional(GString *out, OptionalInt number) {
    avro_put_optional_long(out, number.present, number.value);
}

static void put_file(GString *out, const ManifestWriterOptions *options, const DataFile *file) {
    bool is_v1 = options->format_version == 1, is_v3 = options->format_version == 3;
    if (!is_v1)
        avro_put_long(out, file->content);
    avro_put_bytes(out, str_of(file->location));
    avro_put_bytes(out, str_of(file_format_name(file->format)));
    for (size_t i = 0; i < options->spec->field_count; i++)
        if (avro_put_presence(out, !file->partition[i].is_null))
            avro_put_value(out, &options->spec->fields[i].type, &file->partition[i]);
    avro_put_long(out, file->metrics.record_count);
    avro_put_long(out, file->metrics.file_size_bytes);
    if (is_v1)
        avro_put_long(out, V1_BLOCK_SIZE_BYTES);
    put_counts(out, &file->metrics, offsetof(ColumnMetrics, size_bytes));
    put_counts(out, &file->metrics, offsetof(ColumnMetrics, value_count));
    put_counts(out, &file->metrics, offsetof(ColumnMetrics, null_count));
    put_counts(out, &file->metrics, offsetof(ColumnMetrics, nan_count));
    put_bounds(out, &file->metrics, false);
    put_bounds(out, &file->metrics, true);
    avro_put_optional_bytes(out, file->key_metadata);
    PUT_OPTIONAL_NUMBERS(out, file->metrics.split_offsets);
    if (!is_v1)
        PUT_OPTIONAL_NUMBERS(out, file->equality_ids);
    put_optional(out, file->sort_order_id);
    if (is_v3)
        put_optional(out, file->content == CONTENT_DATA ? file->first_row_id : (OptionalInt){0});
    if (!is_v1 && avro_put_presence(out, file->referenced_data_file != NULL))
        avro_put_bytes(out, str_of(file->referenced_data_file));
    if (is_v3) {
        put_optional(out, file->content_offset);
        put_optional(out, file->content_size_bytes);
    }
}

static Status check_version(int version, EntryStatus status, const DataFile *file, Error *err) {
    bool is_vector = file->format == FILE_PUFFIN;
    if (version < 3 && (is_vector || file->first_row_id.present || file->content_offset.present ||
                        file->content_size_bytes.present))
        return FAIL(err, SINTER_UNSUPPORTED, "version %d cannot record row ids or deletion vectors", version);
    if (version == 3 && status == ENTRY_ADDED && file->content == CONTENT_POSITION_DELETES && !is_vector)
        return FAIL(err, SINTER_UNSUPPORTED, "version 3 takes new position deletes only as deletion vectors");
    REQUIRE(!is_vector || (file->referenced_data_file && file->content_offset.present &&
                           file->content_size_bytes.present),
            "a deletion vector needs its data file, its offset and its size");
    return SINTER_OK;
}

static Status check_file(const ManifestWriterOptions *options, const DataFile *file, Error *err) {
    const PartitionSpec *spec = options->spec;
    if (file->spec_id != spec->id)
        return FAIL(err, SINTER_INVALID, "it has partition spec %d, and the manifest %d", file->spec_id,
                    spec->id);
    if ((file->content == CONTENT_DATA) != (options->content == MANIFEST_DATA))
        return FAIL(err, SINTER_INVALID, "data files and delete files cannot share a manifest");
    for (size_t i = 0; i < spec->field_count; i++)
        REQUIRE(avro_value_fits(&spec->fields[i].type, &file->partition[i]),
                "its value of the partition field '%s' is not a %s", spec->fields[i].name,
                spec->fields[i].type.name);
    return SINTER_OK;
}

static Status encode(const ManifestWriterOptions *options, EntryStatus status, int64_t snapshot_id,
                     const ManifestEntry *entry, GString *out, Error *err) {
    const DataFile *file = &entry->file;
    TRY(check_file(options, file, err), "adding %s to a manifest", file->location);
    TRY(check_version(options->format_version, status, file, err), "adding %s to a manifest", file->location);
    avro_put_long(out, status);
    if (options->format_version == 1) {
        avro_put_long(out, snapshot_id);
    } else {
        avro_put_optional_long(out, true, snapshot_id);
        avro_put_optional_long(out, entry->sequence_number >= 0, entry->sequence_number);
        avro_put_optional_long(out, entry->file_sequence_number >= 0, entry->file_sequence_number);
    }
    put_file(out, options, file);
    return SINTER_OK;
}

// Accounts for the record that was just put in the block.
static Status end_entry(ManifestWriter *writer, EntryStatus status, const EncodedEntry *entry, Error *err) {
    manifest_file_count(&writer->file, status, entry->record_count);
    for (size_t i = 0; i < writer->summary_count; i++)
        summarise(&writer->summaries[i], &writer->options.spec->fields[i].type, &entry->partition[i]);
    // An inherited number is the commit's, which no explicit one exceeds.
    int64_t *least = &writer->file.min_sequence_number;
    if (status != ENTRY_DELETED && entry->sequence_number >= 0 &&
        (*least == MANIFEST_INHERIT || entry->sequence_number < *least))
        *least = entry->sequence_number;
    return avro_writer_end_record(&writer->avro, err);
}

static Status append(ManifestWriter *writer, EntryStatus status, int64_t snapshot_id,
                     const ManifestEntry *entry, Error *err) {
    TRY(encode(&writer->options, status, snapshot_id, entry, writer->avro.block, err));
    const DataFile *file = &entry->file;
    return end_entry(
        writer, status,
        &(EncodedEntry){{0}, file->partition, entry->sequence_number, file->metrics.record_count}, err);
}

Status manifest_writer_add(ManifestWriter *writer, const DataFile *file, int64_t sequence_number,
                           Error *err) {
    ManifestEntry entry = {
        .sequence_number = sequence_number, .file_sequence_number = MANIFEST_INHERIT, .file = *file};
    return append(writer, ENTRY_ADDED, writer->options.snapshot_id, &entry, err);
}

static Status check_carried(const ManifestEntry *entry, Error *err) {
    if (entry->status == ENTRY_DELETED || entry->sequence_number < 0)
        return FAIL(err, SINTER_INVALID, "%s is not a committed, live file", entry->file.location);
    return SINTER_OK;
}

Status manifest_writer_keep(ManifestWriter *writer, const ManifestEntry *entry, Error *err) {
    TRY(check_carried(entry, err));
    return append(writer, ENTRY_EXISTING, entry->snapshot_id, entry, err);
}

Status manifest_writer_delete(ManifestWriter *writer, const ManifestEntry *entry, Error *err) {
    TRY(check_carried(entry, err));
    return append(writer, ENTRY_DELETED, writer->options.snapshot_id, entry, err);
}

Status manifest_encode_kept(const ManifestWriterOptions *options, const ManifestEntry *entry, GString *out,
                            Error *err) {
    TRY(check_carried(entry, err));
    return encode(options, ENTRY_EXISTING, entry->snapshot_id, entry, out, err);
}

Status manifest_writer_keep_encoded(ManifestWriter *writer, const EncodedEntry *entry, Error *err) {
    g_string_append_len(writer->avro.block, (const char *)entry->record.data, (gssize)entry->record.size);
    return end_entry(writer, ENTRY_EXISTING, entry, err);
}

Status manifest_writer_reaches(ManifestWriter *writer, int64_t size_bytes, bool *out, Error *err) {
    if ((int64_t)avro_writer_size_bytes(&writer->avro) >= size_bytes) // an estimate, until it is compressed
        TRY(avro_writer_flush(&writer->avro, err));
    *out = (int64_t)writer->bytes.size >= size_bytes;
    return SINTER_OK;
}

Status manifest_writer_finish(ManifestWriter *writer, Arena *arena, const char *location, Str *avro,
                              ManifestFile *out, Error *err) {
    TRY(avro_writer_flush(&writer->avro, err));
    *avro = buffer_str(&writer->bytes);
    *out = writer->file;
    out->location = arena_strdup(arena, location);
    out->length_bytes = (int64_t)avro->size;
    finish_summaries(writer, arena, out);
    return SINTER_OK;
}
