// format/parquet/binding.h: where each leaf of a table's layout comes from in a file with some schema.
// Immutable once built; any thread may read it.
#pragma once
#include "format/parquet/convert.h"
#include "format/parquet/nested_default.h"
#include "format/parquet/shredding.h"

// What a level map may hold besides levels.
enum {
    LEVEL_PRESENT = UINT8_MAX - 1,
    LEVEL_FORBIDDEN = UINT8_MAX, // a null where the table allows none
};

// A column of the file, and the table's definition level for each of the column's.
typedef struct {
    const FileColumn *column; // or NULL
    size_t index;
    const uint8_t *def_map; // NULL if the levels are the same
} LevelSource;

typedef struct {
    // The leaf's own column; `values.column` is NULL if the file lacks it.
    LevelSource values;
    Conversion conversion;
    bool is_mapped; // found by name, not by id, so that a partition's value comes first
    // For filling the leaf in: a column under its nearest ancestor in the file, whose levels tell where that
    // ancestor is present. Entries repeated more deeply than `missing_rep` are to be dropped. Levels of
    // LEVEL_PRESENT mark where the fill goes; with no column, that is every row.
    LevelSource shape;
    const Field *missing; // the outermost field that the file lacks on the way to the leaf, or the leaf's own
    uint8_t missing_def;  // the level at which `missing` is null, or LEVEL_FORBIDDEN
    uint8_t missing_rep;
    const NestedDefault *nested_default; // if `missing` is a struct, list or map with a default
    // For the value of a shredded variant, which is rebuilt. `values` is then the variant's metadata, whose
    // levels it shares.
    const Shredding *shredding;
} LeafBinding;

typedef struct {
    size_t column_count;
    const LeafBinding *leaves;
} Binding;

// `encoded_schema` is Footer's `schema`. Columns are matched by field id; those without one through
// `mapping`; and without that by position, provided that the names agree with `table_schema`'s.
MUST_USE Status binding_build(Arena *arena, Str encoded_schema, const Layout *layout,
                              const Schema *table_schema, const NameMapping *mapping, Binding *out,
                              Error *err);
