// Packed keys are the base64 of one zstd frame: their count, a mark for each, and then column by column the
// differences between integers, or the lengths and bytes of other values. Numbers are varints.
#include "archive/journal.h"

#include "archive/conversion.h"
#include "archive/job.h"
#include "base/json_load.h"
#include "base/varint.h"
#include "format/codec.h"

enum { JOURNAL_VERSION = 1, MAX_OPEN = 1000 };

const char *journal_write(Arena *arena, const JournalEntry *entry) {
    json_t *open = json_array();
    for (size_t i = 0; i < entry->open.count; i++)
        json_array_append_new(open, json_integer(entry->open.items[i]));
    json_auto_t *object = json_pack(
        "{si sI ss* so so so so sI ss sO sb sb sO ss* so sb sI sO* ss* ss*}", "version", JOURNAL_VERSION,
        "number", (json_int_t)entry->number, "previous", entry->previous, "job", json_of_text(entry->job),
        "table", json_of_text(entry->table), "source", json_of_text(entry->source), "server",
        json_of_text(entry->server), "execution", (json_int_t)entry->execution, "fingerprint",
        entry->fingerprint, "variables", entry->variables, "table_done", entry->is_table_done,
        "execution_done", entry->is_execution_done, "key", entry->key, "last_key", entry->last_key, "open",
        open, "deletes", entry->deletes, "voids", (json_int_t)entry->voids, "columns", entry->columns, "keys",
        entry->keys, "deleter", entry->deleter);
    g_assert(object);
    return arena_defer(arena, json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII), free);
}

static bool is_list_of_text(const json_t *list) {
    bool is_text = json_is_array(list);
    for (size_t i = 0; is_text && i < json_array_size(list); i++)
        is_text = json_is_string(json_array_get(list, i));
    return is_text;
}

Status journal_read(Arena *arena, Str text, JournalEntry *out, Error *err) {
    const json_t *object = json_in_arena(arena, json_load_bounded(text, 0, NULL));
    if (json_number_at(object, "version") > JOURNAL_VERSION)
        return FAIL(err, SINTER_UNSUPPORTED, "a later version of Sinter wrote the job's checkpoint. Upgrade");
    *out = (JournalEntry){
        .number = json_number_at(object, "number"),
        .previous = json_text_at(object, "previous"),
        .job = json_text_at(object, "job"),
        .table = json_text_at(object, "table"),
        .source = json_text_at(object, "source"),
        .server = json_text_at(object, "server"),
        .execution = json_number_at(object, "execution"),
        .fingerprint = json_text_at(object, "fingerprint"),
        .variables = json_object_get(object, "variables"),
        .is_table_done = json_flag_at(object, "table_done"),
        .is_execution_done = json_flag_at(object, "execution_done"),
        .key = json_object_get(object, "key"),
        .last_key = json_text_at(object, "last_key"),
        .keys = json_text_at(object, "keys"),
        .columns = json_object_get(object, "columns"),
        .deletes = json_flag_at(object, "deletes"),
        .deleter = json_text_at(object, "deleter"),
        .voids = json_number_at(object, "voids"),
    };
    const json_t *open = json_object_get(object, "open");
    bool is_sound = json_number_at(object, "version") == JOURNAL_VERSION && out->number > 0 &&
                    out->number < INT64_MAX / 2 && out->execution > 0 && out->execution <= INT32_MAX &&
                    out->job && out->table && out->source && out->server && out->fingerprint &&
                    json_is_object(out->variables) && json_array_size(out->key) && json_is_array(open) &&
                    json_array_size(open) <= MAX_OPEN && (!out->keys || is_list_of_text(out->columns));
    for (size_t i = 0; is_sound && i < json_array_size(out->key); i++)
        is_sound =
            is_list_of_text(json_array_get(out->key, i)) && json_array_size(json_array_get(out->key, i)) == 2;
    REQUIRE(is_sound, "the job's checkpoint is damaged");
    for (size_t i = 0; i < json_array_size(open); i++)
        VEC_PUSH(arena, &out->open, json_integer_value(json_array_get(open, i)));
    return SINTER_OK;
}

// ---- Keys

json_t *journal_describe_key(Arena *arena, Projection projection) {
    json_t *key = json_in_arena(arena, json_array());
    for (size_t i = 0; i < projection.key_count; i++)
        json_array_append_new(key, json_pack("[os]", json_of_text(projection.columns[i].name),
                                             projection.columns[i].type.name));
    return key;
}

static const char *key_part(const JournalEntry *entry, size_t column, size_t part) {
    return json_string_value(json_array_get(json_array_get(entry->key, column), part));
}

bool journal_has_key(const JournalEntry *entry, Projection projection) {
    bool is_same = json_array_size(entry->key) == projection.key_count;
    for (size_t i = 0; is_same && i < projection.key_count; i++)
        is_same = strcmp(key_part(entry, i, 0), projection.columns[i].name) == 0;
    return is_same;
}

static MUST_USE Status pack_number(Buffer *out, uint64_t number, Error *err) {
    TRY(buffer_reserve(out, VARINT_MAX_BYTES, err));
    out->size = (size_t)(varint_write(buffer_end(out), number) - out->data);
    return SINTER_OK;
}

static MUST_USE Status pack_column(Buffer *out, const Batch *batch, Picks picks, size_t column, Error *err) {
    ValueMember member = value_member(&batch->projection.columns[column].type);
    uint64_t last = 0;
    for (size_t i = 0; i < picks.count; i++) {
        const Value *value = &batch_row(batch, picks.items[i])[column];
        if (member == VALUE_INTEGER) {
            TRY(pack_number(out, zigzag_encode((int64_t)((uint64_t)value->integer - last)), err));
            last = (uint64_t)value->integer;
            continue;
        }
        Str bytes = member == VALUE_BYTES ? value->bytes : (Str){(const uint8_t *)&value->unscaled, 16};
        TRY(pack_number(out, bytes.size, err));
        TRY(buffer_append(out, bytes.data, bytes.size, err));
    }
    return SINTER_OK;
}

Status journal_pack_keys(Arena *arena, const Batch *batch, Picks picks, const uint8_t *marks,
                         const char **out, Error *err) {
    g_auto(Buffer) plain = {.budget = batch->cells.budget}, packed = plain;
    TRY(pack_number(&plain, picks.count, err));
    TRY(buffer_reserve(&plain, picks.count, err));
    for (size_t i = 0; i < picks.count; i++)
        plain.data[plain.size++] = marks ? marks[picks.items[i]] : 0;
    for (size_t i = 0; i < batch->projection.key_count; i++)
        TRY(pack_column(&plain, batch, picks, i, err));
    g_autoptr(Codecs) codecs = codecs_new();
    TRY(codec_compress(codecs, CODEC_ZSTD, 1, buffer_str(&plain), &packed, err));
    *out = arena_defer(arena, g_base64_encode(packed.data, packed.size), g_free);
    return SINTER_OK;
}

#define DAMAGED "the keys in the job's checkpoint are damaged"

static MUST_USE Status unpack_column(const uint8_t **at, const uint8_t *end, Batch *keys, size_t column,
                                     Error *err) {
    const Type *type = &keys->projection.columns[column].type;
    ValueMember member = value_member(type);
    REQUIRE(member != VALUE_REAL, DAMAGED);
    uint64_t number, last = 0;
    for (size_t i = 0; i < keys->count; i++) {
        Value *value = &batch_row(keys, i)[column];
        REQUIRE(varint_read(at, end, &number), DAMAGED);
        if (member == VALUE_INTEGER) {
            *value = (Value){.integer = (int64_t)(last += (uint64_t)zigzag_decode(number))};
            REQUIRE(type->kind != TYPE_TIME ||
                        (value->integer > -42 * DAY_US && value->integer < 42 * DAY_US),
                    DAMAGED);
            REQUIRE(type->kind != TYPE_DATE || value->integer == (int32_t)value->integer ||
                        value->integer == MOMENT_INFINITY || value->integer == MOMENT_MINUS_INFINITY ||
                        moment_is_odd(value->integer),
                    DAMAGED);
            continue;
        }
        REQUIRE(number <= (size_t)(end - *at) &&
                    (number == 16 || (member == VALUE_BYTES && type->kind != TYPE_UUID)),
                DAMAGED);
        *value = (Value){.bytes = {*at, number}};
        if (member == VALUE_UNSCALED)
            memcpy(&value->unscaled, *at, 16);
        *at += number;
    }
    return SINTER_OK;
}

Status journal_unpack_keys(Arena *arena, const JournalEntry *entry, const char *packed, Batch *out,
                           const uint8_t **marks, Error *err) {
    size_t width = out->projection.key_count, size;
    Column *columns = ARENA_NEW(arena, Column, width);
    for (size_t i = 0; i < width; i++) {
        columns[i] = (Column){key_part(entry, i, 0), .family = out->projection.columns[i].family};
        REQUIRE(type_parse(arena, key_part(entry, i, 1), &columns[i].type, err) == SINTER_OK, DAMAGED);
    }
    g_autofree uint8_t *frame = g_base64_decode(packed, &size);
    g_autoptr(Codecs) codecs = codecs_new();
    g_auto(Buffer) plain = {.budget = out->cells.budget};
    TRY(codec_decompress_unsized(codecs, CODEC_ZSTD, (Str){frame, size}, &plain, err),
        "the job's checkpoint");
    const uint8_t *at = plain.data, *end = plain.size ? buffer_end(&plain) : at;
    uint64_t count;
    REQUIRE(varint_read(&at, end, &count) && count <= JOB_MAX_BATCH_ROWS && count <= (size_t)(end - at),
            DAMAGED);
    if (marks)
        *marks = arena_copy(arena, (Str){at, count}).data;
    at += count;
    g_auto(Batch) stored = batch_make(plain.budget, (Projection){columns, width, width});
    g_auto(Batch) converted = batch_make(plain.budget, out->projection);
    Value *row;
    for (size_t i = 0; i < count; i++)
        TRY(batch_add_row(&stored, &row, err));
    for (size_t i = 0; i < width; i++)
        TRY(unpack_column(&at, end, &stored, i, err));
    Batch *keys;
    TRY(batch_convert(&stored, &converted, &keys, err));
    for (size_t i = 0; i < count; i++)
        TRY(batch_copy_row(out, batch_row(keys, i), err));
    return SINTER_OK;
}
