// format/parquet/shredding.h: how one file spreads a variant over columns, as parquet-format's
// VariantShredding.md allows. Immutable once built; any thread may read it.
#pragma once
#include "format/parquet/file_schema.h"
#include "format/variant.h"

// A group that holds one value: the variant itself, a field of an object or the element of an array.
typedef struct Shred {
    const FileNode *group;
    const FileNode *value, *typed; // its `value` and `typed_value`; one may be NULL
    Str name;                      // of a field
    size_t name_index;             // in Shredding's `names`
    VariantTag tag;                // if `typed` is a column
    const struct Shred *children;  // otherwise an array's element, or an object's fields in order of name
    size_t child_count;
} Shred;

typedef struct {
    Shred root;
    const FileNode *metadata;
    const FileColumn *columns; // all of the file's
    VEC(Str) names;            // of the fields at every depth, once each and in order
} Shredding;

// SINTER_UNSUPPORTED if `group` is not laid out as a variant. The result points into `file`.
MUST_USE Status shredding_build(Arena *arena, const FileSchema *file, const FileNode *group,
                                const Shredding **out, Error *err);
// The place of `name` in `shredding->names`, or SIZE_MAX.
size_t shredding_find_name(const Shredding *shredding, Str name);
// The shredded field of an object that has this name, or NULL.
const Shred *shred_find_field(const Shred *object, Str name);
