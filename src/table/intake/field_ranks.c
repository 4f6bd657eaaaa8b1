#include "table/intake/field_ranks.h"

#include "format/calendar.h"
#include "format/parquet/dictionary.h"
#include "table/sort/key_order.h"

enum { BLOCK_ENTRIES = 2048 };

typedef struct {
    const KeyField *field;
    Dictionary keys;
    ValuesBuffer encoded;
    Buffer order, ranks;
} Ranking;

static void ranking_clear(Ranking *ranking) {
    dictionary_clear(&ranking->keys);
    values_buffer_free(&ranking->encoded);
    buffer_free(&ranking->order);
    buffer_free(&ranking->ranks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranking, ranking_clear)

// Numbers keys as they first appear. With no entries it numbers that of a null.
static MUST_USE Status number_keys(Ranking *ranking, Values entries, uint32_t *numbers, Error *err) {
    Values keys;
    bool fits = false;
    TRY(key_field_encode(ranking->field, &entries, &ranking->encoded, &keys, err));
    TRY(dictionary_add(&ranking->keys, &keys, NULL, MAX(entries.count, 1), numbers, &fits, err));
    return fits ? SINTER_OK : loaded_column_check_size(SIZE_MAX, err);
}

// Rows mostly come in order of time, and all that lie in one hour have one key.
static MUST_USE Status number_periods(Ranking *ranking, Values entries, uint32_t *numbers, Error *err) {
    int64_t hour_ticks = SECONDS_PER_HOUR * type_ticks_per_second(&ranking->field->leaf->field->type);
    const int64_t *times = (const int64_t *)entries.data;
    int64_t picked[BLOCK_ENTRIES + BUFFER_SLACK_BYTES / sizeof *times];
    uint32_t found[BLOCK_ENTRIES];
    size_t count = 0;
    __int128 start = 0, end = 0;
    for (size_t i = 0; i < entries.count; i++) {
        if (times[i] < start || times[i] >= end) {
            start = (__int128)floor_div(times[i], hour_ticks) * hour_ticks;
            end = start + hour_ticks;
            picked[count++] = times[i];
        }
        numbers[i] = (uint32_t)count - 1;
    }
    TRY(number_keys(ranking, (Values){count, sizeof *times, (const uint8_t *)picked}, found, err));
    for (size_t i = 0; i < entries.count; i++)
        numbers[i] = found[numbers[i]];
    return SINTER_OK;
}

Status field_ranks_find(const KeyField *field, const LoadedColumn *column, FieldRanks *out, Error *err) {
    Budget *budget = out->of_entries.budget;
    g_auto(Ranking) ranking = {field, dictionary_make(budget), values_buffer(budget), {budget}, {budget}};
    const Values *entries = &column->entries;
    bool has_periods =
        type_is_timestamp(&field->leaf->field->type) && transform_is_of_time(&field->by.transform);
    TRY(dictionary_start(&ranking.keys, field->width, INT32_MAX, err));
    TRY(buffer_reset(&out->of_entries, entries->count * sizeof(uint32_t), err));
    uint32_t *numbers = (uint32_t *)out->of_entries.data;
    for (size_t first = 0; first < entries->count; first += BLOCK_ENTRIES) {
        Values block = values_slice(*entries, first, MIN(entries->count - first, BLOCK_ENTRIES));
        TRY((has_periods ? number_periods : number_keys)(&ranking, block, numbers + first, err));
    }
    TRY(number_keys(&ranking, values_slice(*entries, 0, 0), &out->of_null, err));

    Values keys = dictionary_values(&ranking.keys);
    out->count = (uint32_t)keys.count;
    TRY(key_order_find(&keys, &ranking.order, err));
    if (ranking.order.size == 0)
        return SINTER_OK;
    TRY(buffer_reset(&ranking.ranks, ranking.order.size, err));
    uint32_t *ranks = (uint32_t *)ranking.ranks.data;
    for (uint32_t i = 0; i < out->count; i++)
        ranks[((const uint32_t *)ranking.order.data)[i]] = i;
    for (size_t i = 0; i < entries->count; i++)
        numbers[i] = ranks[numbers[i]];
    out->of_null = ranks[out->of_null];
    return SINTER_OK;
}
