#include "format/manifest_entry.h"

#include "format/avro/values.h"

#include <inttypes.h>
#include <stdlib.h>

// The specification's field ids.
enum {
    ID_STATUS = 0,
    ID_SNAPSHOT_ID = 1,
    ID_DATA_FILE = 2,
    ID_SEQUENCE_NUMBER = 3,
    ID_FILE_SEQUENCE_NUMBER = 4,
    ID_PATH = 100,
    ID_FORMAT = 101,
    ID_PARTITION = 102,
    ID_RECORD_COUNT = 103,
    ID_FILE_SIZE = 104,
    ID_COLUMN_SIZES = 108,
    ID_VALUE_COUNTS = 109,
    ID_NULL_COUNTS = 110,
    ID_LOWER_BOUNDS = 125,
    ID_UPPER_BOUNDS = 128,
    ID_KEY_METADATA = 131,
    ID_SPLIT_OFFSETS = 132,
    ID_CONTENT = 134,
    ID_EQUALITY_IDS = 135,
    ID_NAN_COUNTS = 137,
    ID_SORT_ORDER_ID = 140,
    ID_FIRST_ROW_ID = 142,
    ID_REFERENCED_FILE = 143,
    ID_CONTENT_OFFSET = 144,
    ID_CONTENT_SIZE = 145,
};

static const AvroWanted ENTRY_FIELDS[] = {
    {ID_STATUS, "status", .required = true},           {ID_SNAPSHOT_ID, "snapshot_id"},
    {ID_DATA_FILE, "data_file", .required = true},     {ID_SEQUENCE_NUMBER, "sequence_number"},
    {ID_FILE_SEQUENCE_NUMBER, "file_sequence_number"},
};

static const AvroWanted FILE_FIELDS[] = {
    {ID_PATH, "file_path", .required = true},
    {ID_FORMAT, "file_format", .required = true},
    {ID_PARTITION, "partition"},
    {ID_RECORD_COUNT, "record_count", .required = true},
    {ID_FILE_SIZE, "file_size_in_bytes", .required = true},
    {ID_COLUMN_SIZES, "column_sizes"},
    {ID_VALUE_COUNTS, "value_counts"},
    {ID_NULL_COUNTS, "null_value_counts"},
    {ID_LOWER_BOUNDS, "lower_bounds"},
    {ID_UPPER_BOUNDS, "upper_bounds"},
    {ID_KEY_METADATA, "key_metadata"},
    {ID_SPLIT_OFFSETS, "split_offsets"},
    {ID_CONTENT, "content"},
    {ID_EQUALITY_IDS, "equality_ids"},
    {ID_NAN_COUNTS, "nan_value_counts"},
    {ID_SORT_ORDER_ID, "sort_order_id"},
    {ID_FIRST_ROW_ID, "first_row_id"},
    {ID_REFERENCED_FILE, "referenced_data_file"},
    {ID_CONTENT_OFFSET, "content_offset"},
    {ID_CONTENT_SIZE, "content_size_in_bytes"},
};

// ---- Once for each schema, and for each manifest

Status entry_plan_make(Arena *arena, Str avro_schema, EntryPlan *out, Error *err) {
    const AvroType *root = NULL;
    TRY(avro_schema_parse(arena, avro_schema, &root, err));
    TRY(avro_bind(arena, root, ENTRY_FIELDS, G_N_ELEMENTS(ENTRY_FIELDS), &out->entry, err),
        "it is not a manifest");
    const AvroType *file = avro_without_null(avro_find_field(out->entry, ID_DATA_FILE)->type);
    TRY(avro_bind(arena, file, FILE_FIELDS, G_N_ELEMENTS(FILE_FIELDS), &out->file, err));
    const AvroField *partition = avro_find_field(out->file, ID_PARTITION);
    out->partition = partition ? avro_without_null(partition->type) : &AVRO_NOTHING;
    REQUIRE(out->partition->kind == AVRO_RECORD || out->partition->kind == AVRO_NULL,
            "its partitions are not records");
    REQUIRE(out->partition->field_count <= PARTITION_MAX_FIELDS, "its partitions have more than %d fields",
            PARTITION_MAX_FIELDS);
    out->has_sequence_numbers = avro_find_field(out->entry, ID_SEQUENCE_NUMBER) != NULL;
    return SINTER_OK;
}

void entry_decoder_init(EntryDecoder *decoder) {
    *decoder = (EntryDecoder){
        .wanted_ids = g_array_new(FALSE, FALSE, sizeof(int32_t)),
        .partition_slots = g_array_new(FALSE, FALSE, sizeof(int)),
        .columns = g_array_new(FALSE, FALSE, sizeof(ColumnMetrics)),
    };
}

void entry_decoder_clear(EntryDecoder *decoder) {
    g_array_unref(decoder->wanted_ids);
    g_array_unref(decoder->partition_slots);
    g_array_unref(decoder->columns);
}

// By id. Failing that by name or by position, since early version 1 writers gave no ids or unstable ones.
static const AvroField *find_written(const AvroType *written, const PartitionSpec *spec, size_t position) {
    const AvroField *found = avro_find_field(written, spec->fields[position].field_id);
    if (found)
        return found;
    g_autoptr(GString) name = g_string_new(NULL);
    avro_append_name(name, spec->fields[position].name);
    for (size_t i = 0; i < written->field_count; i++)
        if (strcmp(written->fields[i].name, name->str) == 0)
            return &written->fields[i];
    bool lines_up = written->field_count == spec->field_count && written->fields[position].id == AVRO_NO_ID;
    return lines_up ? &written->fields[position] : NULL;
}

static Status bind_partition(EntryDecoder *decoder, Error *err) {
    const AvroType *written = decoder->plan->partition;
    const PartitionSpec *spec = decoder->spec;
    g_array_set_size(decoder->partition_slots, (guint)written->field_count);
    for (size_t i = 0; i < written->field_count; i++)
        g_array_index(decoder->partition_slots, int, i) = -1;
    for (size_t i = 0; i < spec->field_count; i++) {
        const AvroField *found = find_written(written, spec, i);
        if (spec->fields[i].transform.kind == TRANSFORM_VOID ||
            (!found && spec->fields[i].type.kind == TYPE_UNKNOWN))
            continue;
        int *slot = found ? &g_array_index(decoder->partition_slots, int, found - written->fields) : NULL;
        REQUIRE(slot && *slot < 0, "its entries lack the field '%s' of partition spec %d",
                spec->fields[i].name, spec->id);
        *slot = (int)i;
    }
    return SINTER_OK;
}

static int compare_ids(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

Status entry_decoder_start(EntryDecoder *decoder, const EntryPlan *plan, const PartitionSpec *spec,
                           ManifestProjection projection, Error *err) {
    decoder->plan = plan;
    decoder->spec = spec;
    decoder->all_columns = projection.all_columns;
    g_array_set_size(decoder->wanted_ids, 0);
    g_array_append_vals(decoder->wanted_ids, projection.field_ids, (guint)projection.field_id_count);
    g_array_sort(decoder->wanted_ids, compare_ids);
    return bind_partition(decoder, err);
}

// ---- Column metrics: six maps by field id, gathered into one list

static bool wants_column(const EntryDecoder *decoder, int32_t id) {
    return decoder->all_columns ||
           bsearch(&id, decoder->wanted_ids->data, decoder->wanted_ids->len, sizeof id, compare_ids);
}

// The maps mostly list the same ids in ascending order, so the column after the last is tried first. With
// any other order a column may be added twice, and finish_columns merges the two.
static ColumnMetrics *column_for(EntryDecoder *decoder, int32_t id, size_t *next) {
    ColumnMetrics *columns = (ColumnMetrics *)(void *)decoder->columns->data;
    size_t count = decoder->column_count;
    if (*next < count && columns[*next].field_id == id)
        return &columns[(*next)++];
    if (count && decoder->columns_ascend && id <= columns[count - 1].field_id) {
        ColumnMetrics key = {.field_id = id};
        ColumnMetrics *found = bsearch(&key, columns, count, sizeof key, column_metrics_compare);
        if (found) {
            *next = (size_t)(found - columns) + 1;
            return found;
        }
        decoder->columns_ascend = false;
    }
    if (count == decoder->columns->len)
        g_array_set_size(decoder->columns, (guint)count + 1);
    decoder->column_count++;
    ColumnMetrics *added = &g_array_index(decoder->columns, ColumnMetrics, count);
    *added = (ColumnMetrics){id, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN};
    return added;
}

static void read_metric(AvroCursor *in, const AvroType *type, int32_t map_id, ColumnMetrics *column) {
    switch (map_id) {
    case ID_COLUMN_SIZES: avro_read_integer(in, type, &column->size_bytes); break;
    case ID_VALUE_COUNTS: avro_read_integer(in, type, &column->value_count); break;
    case ID_NULL_COUNTS: avro_read_integer(in, type, &column->null_count); break;
    case ID_NAN_COUNTS: avro_read_integer(in, type, &column->nan_count); break;
    case ID_LOWER_BOUNDS: column->lower_bound = avro_read_bytes(in, type); break;
    default: column->upper_bound = avro_read_bytes(in, type);
    }
}

static int32_t read_field_id(AvroCursor *in, const AvroType *type) {
    int64_t id = INT64_MAX;
    avro_read_integer(in, type, &id);
    if (id < INT32_MIN || id > INT32_MAX)
        avro_fail(in, "a field id is missing or out of range");
    return (int32_t)id;
}

static void read_metric_map(EntryDecoder *decoder, AvroCursor *in, const AvroField *field) {
    if (!decoder->all_columns && decoder->wanted_ids->len == 0) {
        avro_skip(in, field->type);
        return;
    }
    AvroArray array = avro_read_array(in, field->type);
    const AvroType *pair = array.item;
    if (pair && (pair->kind != AVRO_RECORD || pair->field_count != 2))
        avro_fail(in, "its column metrics are not pairs");
    for (size_t next = 0; pair && avro_array_next(in, &array);) {
        int32_t id = read_field_id(in, pair->fields[0].type);
        ColumnMetrics unwanted;
        read_metric(in, pair->fields[1].type, field->id,
                    wants_column(decoder, id) ? column_for(decoder, id, &next) : &unwanted);
    }
}

static void merge_column(ColumnMetrics *into, const ColumnMetrics *from) {
    into->size_bytes = MAX(into->size_bytes, from->size_bytes);
    into->value_count = MAX(into->value_count, from->value_count);
    into->null_count = MAX(into->null_count, from->null_count);
    into->nan_count = MAX(into->nan_count, from->nan_count);
    if (from->lower_bound.data)
        into->lower_bound = from->lower_bound;
    if (from->upper_bound.data)
        into->upper_bound = from->upper_bound;
}

static size_t sort_and_merge(ColumnMetrics *columns, size_t count) {
    qsort(columns, count, sizeof *columns, column_metrics_compare);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (columns[i].field_id == columns[last].field_id)
            merge_column(&columns[last], &columns[i]);
        else
            columns[++last] = columns[i];
    }
    return last + 1;
}

static uint8_t *move_bound(Str *bound, uint8_t *to) {
    if (bound->data)
        bound->data = memcpy(to, bound->data, bound->size);
    return to + bound->size;
}

// Copies the columns and their bounds, which still point into the block, in one allocation.
static void finish_columns(EntryDecoder *decoder, Arena *arena, FileMetrics *out) {
    if (decoder->column_count == 0)
        return;
    ColumnMetrics *columns = (ColumnMetrics *)(void *)decoder->columns->data;
    size_t count =
        decoder->columns_ascend ? decoder->column_count : sort_and_merge(columns, decoder->column_count);
    size_t size_bytes = count * sizeof *columns;
    for (size_t i = 0; i < count; i++)
        size_bytes += columns[i].lower_bound.size + columns[i].upper_bound.size;
    ColumnMetrics *copy = memcpy(arena_alloc(arena, size_bytes, 1), columns, count * sizeof *columns);
    uint8_t *bounds = (uint8_t *)(copy + count);
    for (size_t i = 0; i < count; i++)
        bounds = move_bound(&copy[i].upper_bound, move_bound(&copy[i].lower_bound, bounds));
    out->columns.items = copy;
    out->columns.count = out->columns.capacity = count;
}

// ---- Entries

static void read_partition(const EntryDecoder *decoder, AvroCursor *in, const AvroType *type, Arena *arena,
                           Value *tuple) {
    const AvroType *written = avro_take_branch(in, type);
    for (size_t i = 0; i < written->field_count; i++) {
        int slot = g_array_index(decoder->partition_slots, int, i);
        if (slot < 0)
            avro_skip(in, written->fields[i].type);
        else
            tuple[slot] =
                avro_read_value(in, written->fields[i].type, &decoder->spec->fields[slot].type, arena);
    }
}

static void read_split_offsets(AvroCursor *in, const AvroType *type, Arena *arena, FileMetrics *metrics) {
    for (AvroArray array = avro_read_array(in, type); avro_array_next(in, &array);) {
        int64_t offset;
        if (avro_read_integer(in, array.item, &offset))
            VEC_PUSH(arena, &metrics->split_offsets, offset);
    }
}

static void read_equality_ids(AvroCursor *in, const AvroType *type, Arena *arena, DataFile *file) {
    for (AvroArray array = avro_read_array(in, type); avro_array_next(in, &array);)
        VEC_PUSH(arena, &file->equality_ids, read_field_id(in, array.item));
}

static void read_optional(AvroCursor *in, const AvroType *type, OptionalInt *out) {
    out->present = avro_read_integer(in, type, &out->value);
}

static Status parse_format(Str name, FileFormat *out, Error *err) {
    REQUIRE(name.size, "it has no file format");
    for (*out = FILE_PARQUET; *out <= FILE_PUFFIN; ++*out) {
        const char *known = file_format_name(*out);
        if (name.size == strlen(known) && g_ascii_strncasecmp(known, (const char *)name.data, name.size) == 0)
            return SINTER_OK;
    }
    name.size = MIN(name.size, 40);
    return FAIL(err, SINTER_UNSUPPORTED, "'%.*s' is not a file format of Iceberg", STR_ARG(name));
}

static Status read_file(EntryDecoder *decoder, AvroCursor *in, Arena *arena, DataFile *file, Error *err) {
    const PartitionSpec *spec = decoder->spec;
    Value *tuple = ARENA_NEW(arena, Value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        tuple[i].is_null = true;
    file->spec_id = spec->id;
    file->partition = tuple;
    decoder->column_count = 0;
    decoder->columns_ascend = true;
    int64_t content = CONTENT_DATA;
    Str format = {0};
    for (size_t i = 0; i < decoder->plan->file->field_count; i++) {
        const AvroField *field = &decoder->plan->file->fields[i];
        const AvroType *type = field->type;
        switch (field->id) {
        case ID_CONTENT: avro_read_integer(in, type, &content); break;
        case ID_PATH: file->location = avro_read_text(in, type, arena); break;
        case ID_FORMAT: format = avro_read_bytes(in, type); break;
        case ID_PARTITION: read_partition(decoder, in, type, arena, tuple); break;
        case ID_RECORD_COUNT: avro_read_integer(in, type, &file->metrics.record_count); break;
        case ID_FILE_SIZE: avro_read_integer(in, type, &file->metrics.file_size_bytes); break;
        case ID_COLUMN_SIZES:
        case ID_VALUE_COUNTS:
        case ID_NULL_COUNTS:
        case ID_NAN_COUNTS:
        case ID_LOWER_BOUNDS:
        case ID_UPPER_BOUNDS: read_metric_map(decoder, in, field); break;
        case ID_KEY_METADATA: file->key_metadata = avro_read_copy(in, type, arena); break;
        case ID_SPLIT_OFFSETS: read_split_offsets(in, type, arena, &file->metrics); break;
        case ID_EQUALITY_IDS: read_equality_ids(in, type, arena, file); break;
        case ID_SORT_ORDER_ID: read_optional(in, type, &file->sort_order_id); break;
        case ID_FIRST_ROW_ID: read_optional(in, type, &file->first_row_id); break;
        case ID_REFERENCED_FILE: file->referenced_data_file = avro_read_text(in, type, arena); break;
        case ID_CONTENT_OFFSET: read_optional(in, type, &file->content_offset); break;
        case ID_CONTENT_SIZE: read_optional(in, type, &file->content_size_bytes); break;
        default: avro_skip(in, type);
        }
    }
    REQUIRE(!in->problem, "%s", in->problem);
    if (content < CONTENT_DATA || content > CONTENT_EQUALITY_DELETES)
        return FAIL(err, SINTER_UNSUPPORTED, "its content is of the unknown kind %" PRId64, content);
    file->content = (FileContent)content;
    finish_columns(decoder, arena, &file->metrics);
    return parse_format(format, &file->format, err);
}

Status entry_decode(EntryDecoder *decoder, AvroCursor *in, Arena *arena, ManifestEntry *out, Error *err) {
    *out = (ManifestEntry){.snapshot_id = MANIFEST_INHERIT,
                           .sequence_number = MANIFEST_INHERIT,
                           .file_sequence_number = MANIFEST_INHERIT};
    int64_t status = -1;
    for (size_t i = 0; i < decoder->plan->entry->field_count; i++) {
        const AvroField *field = &decoder->plan->entry->fields[i];
        switch (field->id) {
        case ID_STATUS: avro_read_integer(in, field->type, &status); break;
        case ID_SNAPSHOT_ID: avro_read_integer(in, field->type, &out->snapshot_id); break;
        case ID_SEQUENCE_NUMBER: avro_read_integer(in, field->type, &out->sequence_number); break;
        case ID_FILE_SEQUENCE_NUMBER: avro_read_integer(in, field->type, &out->file_sequence_number); break;
        case ID_DATA_FILE:
            if (avro_take_branch(in, field->type)->kind == AVRO_RECORD)
                TRY(read_file(decoder, in, arena, &out->file, err));
            break;
        default: avro_skip(in, field->type);
        }
    }
    REQUIRE(!in->problem, "%s", in->problem);
    REQUIRE(out->file.location && *out->file.location, "it names no file");
    REQUIRE(status >= ENTRY_EXISTING && status <= ENTRY_DELETED, "its status is %" PRId64, status);
    out->status = (EntryStatus)status;
    return SINTER_OK;
}
