// support/leaf_model.h: seeded random rows kept as their leaves, to write files from and compare files with.
#pragma once
#include "support/row_files.h"

// Every primitive type, and lists, maps and structs inside each other; for row_files_new.
extern const char *const MODEL_FIELDS;

typedef struct {
    double null_share;
    uint32_t distinct; // 0: no value repeats
    unsigned bits;     // how many of a number's vary; 0: all
    size_t longest;    // of a string, in characters
    uint64_t made;
} LeafStyle;

typedef struct {
    RowFiles *files;
    GRand *random;
    LeafBuilder *leaves; // all the rows so far
    LeafStyle *styles;
    int64_t row_count;
} LeafModel;

// Each leaf gets a random style.
LeafModel *leaf_model_new(RowFiles *files, uint32_t seed);
void leaf_model_set_style(LeafModel *model, size_t leaf, LeafStyle style);
void leaf_model_free(LeafModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LeafModel, leaf_model_free)

// `properties` is a table's, in JSON with single quotes.
WriteOptions leaf_model_options(const LeafModel *model, const char *properties);
// Makes up more rows, and returns them as a batch for each leaf, valid until the model next changes.
const LeafBatch *leaf_model_add_rows(LeafModel *model, size_t count);
// Writes new rows to a new file.
SourceFile leaf_model_write(LeafModel *model, size_t row_groups, size_t rows_each, const char *properties);
// Aborts unless the files hold exactly the model's rows, in order, and each one's metrics are true of it.
void leaf_model_assert_files(LeafModel *model, const char *const *locations, const FileMetrics *metrics,
                             size_t count);
