// table/tally.h: counts of files. Sums stop at the largest number, since damaged manifests hold anything.
#pragma once
#include "format/data_file.h"

typedef struct {
    int64_t files, records, size_bytes;
} FileTotals;

typedef struct {
    FileTotals of[CONTENT_EQUALITY_DELETES + 1]; // by FileContent
    int64_t vectors;                             // among the position delete files
} Tally;

static inline void count_add(int64_t *total, int64_t amount) {
    *total += CLAMP(amount, 0, INT64_MAX - *total);
}

static inline void totals_add(FileTotals *totals, FileTotals more) {
    count_add(&totals->files, more.files);
    count_add(&totals->records, more.records);
    count_add(&totals->size_bytes, more.size_bytes);
}

static inline void tally_add(Tally *tally, const Tally *more) {
    for (size_t i = 0; i < G_N_ELEMENTS(tally->of); i++)
        totals_add(&tally->of[i], more->of[i]);
    count_add(&tally->vectors, more->vectors);
}

static inline void tally_subtract(Tally *tally, const Tally *less) {
    for (size_t i = 0; i < G_N_ELEMENTS(tally->of); i++) {
        tally->of[i].files -= MIN(less->of[i].files, tally->of[i].files);
        tally->of[i].records -= MIN(less->of[i].records, tally->of[i].records);
        tally->of[i].size_bytes -= MIN(less->of[i].size_bytes, tally->of[i].size_bytes);
    }
    tally->vectors -= MIN(less->vectors, tally->vectors);
}

// A deletion vector counts at its own size, since it shares its Puffin file with others.
static inline void tally_count(Tally *tally, const DataFile *file) {
    bool is_vector = file->format == FILE_PUFFIN && file->content_size_bytes.present;
    int64_t size_bytes = is_vector ? file->content_size_bytes.value : file->metrics.file_size_bytes;
    totals_add(&tally->of[file->content], (FileTotals){1, file->metrics.record_count, size_bytes});
    tally->vectors += is_vector;
}

static inline FileTotals tally_sum(const Tally *tally) {
    FileTotals sum = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(tally->of); i++)
        totals_add(&sum, tally->of[i]);
    return sum;
}
