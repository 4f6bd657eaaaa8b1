// format/manifest_entry.h: decodes one record of a manifest, just as it is written. For manifest_reader.c.
#pragma once
#include "format/avro/decode.h"
#include "format/manifest.h"

// What one Avro schema means for reading entries.
typedef struct {
    const AvroType *entry, *file, *partition; // records; `partition` has no fields if there is none
    bool has_sequence_numbers;
} EntryPlan;

MUST_USE Status entry_plan_make(Arena *arena, Str avro_schema, EntryPlan *out, Error *err);

// Keeps its scratch space from one manifest to the next.
typedef struct {
    const EntryPlan *plan;
    const PartitionSpec *spec;
    bool all_columns;
    GArray *wanted_ids;      // of int32_t, ascending
    GArray *partition_slots; // of int: where in the tuple each written partition field goes, or -1
    GArray *columns;         // of ColumnMetrics; the first `column_count` are those of the current entry
    size_t column_count;
    bool columns_ascend;
} EntryDecoder;

void entry_decoder_init(EntryDecoder *decoder);
void entry_decoder_clear(EntryDecoder *decoder);

// Borrows `plan` and `spec`.
MUST_USE Status entry_decoder_start(EntryDecoder *decoder, const EntryPlan *plan, const PartitionSpec *spec,
                                    ManifestProjection projection, Error *err);
// What the entry leaves to be inherited is MANIFEST_INHERIT.
MUST_USE Status entry_decode(EntryDecoder *decoder, AvroCursor *in, Arena *arena, ManifestEntry *out,
                             Error *err);
