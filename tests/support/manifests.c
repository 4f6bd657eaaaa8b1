#include "support/manifests.h"

#include "support/check.h"

Status manifest_read_all(Budget *budget, Arena *arena, Str avro, const ManifestFile *file,
                         const PartitionSpec *spec, ManifestEntries *out, Error *err) {
    *out = (ManifestEntries){0};
    g_autoptr(ManifestReader) reader = manifest_reader_new(budget);
    TRY(manifest_reader_open(reader, avro, file, spec, MANIFEST_ALL_METRICS, err));
    for (;;) {
        ManifestEntry entry;
        bool found;
        TRY(manifest_reader_next(reader, arena, &entry, &found, err));
        if (!found)
            return SINTER_OK;
        VEC_PUSH(arena, out, entry);
    }
}

static bool same_bytes(Str a, Str b) {
    return a.data && b.data ? str_equal(a, b) : a.data == b.data;
}

static bool same_optional(OptionalInt a, OptionalInt b) {
    return a.present == b.present && (!a.present || a.value == b.value);
}

// Every negative count means that it is unknown.
static bool same_count(int64_t a, int64_t b) {
    return a == b || (a < 0 && b < 0);
}

static void assert_columns_within(const DataFile *file, const DataFile *other) {
    static const ColumnMetrics NONE = {0, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN};
    for (size_t i = 0; i < file->metrics.columns.count; i++) {
        const ColumnMetrics *a = &file->metrics.columns.items[i], *b = data_file_column(other, a->field_id);
        b = b ? b : &NONE;
        g_assert_true(same_count(a->size_bytes, b->size_bytes) && same_count(a->value_count, b->value_count));
        g_assert_true(same_count(a->null_count, b->null_count) && same_count(a->nan_count, b->nan_count));
        g_assert_true(same_bytes(a->lower_bound, b->lower_bound) &&
                      same_bytes(a->upper_bound, b->upper_bound));
    }
}

#define ASSERT_SAME_ITEMS(a, b)                                                                              \
    g_assert_true(str_equal((Str){(const uint8_t *)(a).items, (a).count * sizeof *(a).items},                \
                            (Str){(const uint8_t *)(b).items, (b).count * sizeof *(b).items}))

void assert_same_file(const PartitionSpec *spec, const DataFile *a, const DataFile *b) {
    g_assert_cmpstr(a->location, ==, b->location);
    g_assert_true(a->content == b->content && a->format == b->format && a->spec_id == b->spec_id);
    g_assert_true(partition_equal(spec, a->partition, b->partition));
    g_assert_cmpint(a->metrics.record_count, ==, b->metrics.record_count);
    g_assert_cmpint(a->metrics.file_size_bytes, ==, b->metrics.file_size_bytes);
    assert_columns_within(a, b);
    assert_columns_within(b, a);
    ASSERT_SAME_ITEMS(a->metrics.split_offsets, b->metrics.split_offsets);
    ASSERT_SAME_ITEMS(a->equality_ids, b->equality_ids);
    g_assert_true(same_bytes(a->key_metadata, b->key_metadata));
    g_assert_cmpstr(a->referenced_data_file, ==, b->referenced_data_file);
    g_assert_true(same_optional(a->sort_order_id, b->sort_order_id));
    g_assert_true(same_optional(a->first_row_id, b->first_row_id));
    g_assert_true(same_optional(a->content_offset, b->content_offset));
    g_assert_true(same_optional(a->content_size_bytes, b->content_size_bytes));
}

Status manifest_check_carried(Budget *budget, const ManifestWriterOptions *options, ManifestEntries entries,
                              Error *err) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(ManifestWriter) writer = NULL;
    TRY(manifest_writer_new(budget, options, &writer, err));
    ManifestEntries live = {0}, back;
    for (size_t i = 0; i < entries.count; i++) {
        if (entries.items[i].status == ENTRY_DELETED)
            continue;
        TRY(manifest_writer_keep(writer, &entries.items[i], err));
        VEC_PUSH(arena, &live, entries.items[i]);
    }
    Str avro;
    ManifestFile file;
    TRY(manifest_writer_finish(writer, arena, "carried.avro", &avro, &file, err));
    file.sequence_number = options->format_version == 1 ? 0 : INT64_MAX;
    file.added_snapshot_id = MANIFEST_INHERIT; // so that nothing can hide behind inheritance
    ASSERT_OK(manifest_read_all(budget, arena, avro, &file, options->spec, &back, err));
    g_assert_cmpuint(back.count, ==, live.count);
    for (size_t i = 0; i < MIN(live.count, back.count); i++) {
        const ManifestEntry *before = &live.items[i], *after = &back.items[i];
        g_assert_true(after->status == ENTRY_EXISTING && after->snapshot_id == before->snapshot_id);
        g_assert_cmpint(after->sequence_number, ==, before->sequence_number);
        g_assert_cmpint(after->file_sequence_number, ==, before->file_sequence_number);
        assert_same_file(options->spec, &before->file, &after->file);
    }
    return SINTER_OK;
}
