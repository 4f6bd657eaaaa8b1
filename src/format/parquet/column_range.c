#include "format/parquet/column_range.h"

#include "format/filter_node.h"
#include "format/metadata_columns.h"

#include <math.h>

// An imported file's column gives way to its partition's value, and nulls in row lineage are filled in.
static bool reads_as_stored(const Source *source, const Leaf *leaf, const LeafBinding *binding) {
    const ConstantColumns *constants = source->file.constants;
    for (size_t i = 0; binding->is_mapped && constants && i < constants->count; i++)
        if (constants->items[i].field_id == leaf->field->id)
            return false;
    return binding->values.column && !field_is_lineage(leaf->field) && leaf->field->id != FIELD_ID_POSITION;
}

RangeReader range_reader_make(const Source *source, const LayoutNode *node) {
    Budget *budget = source->bytes.budget;
    RangeReader reader = {.converted = {values_buffer(budget), values_buffer(budget)}};
    Str writer = source->footer.writer;
    if (node->field->type.kind > TYPE_BINARY || footer_writer_miscounts(writer))
        return reader;
    reader.leaf = &source->layout->leaves[node->first_leaf];
    const LeafBinding *binding = &source->binding->leaves[node->first_leaf];
    if (!reads_as_stored(source, reader.leaf, binding))
        return reader;
    reader.binding = binding;
    reader.has_order = column_order_is_known(source->footer.column_orders, binding->values.index);
    // Other writers leave NaN out of the bounds. We leave out the bounds.
    const char ours[] = "sinter version ";
    reader.excludes_nan = str_is((Str){writer.data, MIN(writer.size, strlen(ours))}, ours);
    return reader;
}

void range_reader_clear(RangeReader *reader) {
    values_buffer_free(&reader->converted[0]);
    values_buffer_free(&reader->converted[1]);
}

// Whatever bounds a writer records for the others, and for types that are newer than we are, mean nothing.
static bool is_ordered(const FileColumn *column) {
    return column->physical != PHYSICAL_INT96 && column->logical != LOGICAL_INTERVAL &&
           column->logical <= LOGICAL_FLOAT16;
}

// Writers have compared decimals of varying length as plain bytes.
static bool read_bound(RangeReader *reader, Str bytes, ValuesBuffer *buffer, Value *out) {
    const FileColumn *column = reader->binding->values.column;
    if (!bytes.data || !is_ordered(column) || (column->width && bytes.size != column->width))
        return false;
    if (!column->width) {
        *out = (Value){.bytes = bytes};
        return column->meaning == MEANING_PLAIN && value_member(&reader->leaf->field->type) == VALUE_BYTES;
    }
    Values values = {1, column->width, bytes.data};
    Error ignored;
    if (conversion_apply(&reader->binding->conversion, column, reader->leaf, buffer, &values, &ignored) !=
        SINTER_OK)
        return false;
    *out = values_decode(reader->leaf, values_at(&values, 0));
    return value_member(&reader->leaf->field->type) != VALUE_REAL || !isnan(out->real);
}

static ColumnRange range_of(RangeReader *reader, StoredStatistics statistics, int64_t row_count) {
    const Type *type = &reader->leaf->field->type;
    ColumnRange range = COLUMN_RANGE_UNKNOWN;
    // Some writers leave out of a field's count the rows in which its struct is null.
    range.may_be_null = reader->binding->values.column->max_def > 0 &&
                        (statistics.null_count != 0 || reader->leaf->node->parent->parent);
    if (range.may_be_null && statistics.null_count == row_count && !statistics.min.size &&
        !statistics.max.size)
        return (ColumnRange){.may_be_null = true, .span = SPAN_OF_ALL};
    Value least, greatest;
    if (!read_bound(reader, statistics.min, &reader->converted[0], &least) ||
        !read_bound(reader, statistics.max, &reader->converted[1], &greatest) ||
        value_compare(type, &least, &greatest) > 0)
        return range;
    range.span = span_of(least, greatest);
    range.may_be_nan = !reader->excludes_nan;
    if (reader->leaf->physical == PHYSICAL_BYTE_ARRAY) // it may have been cut short and not rounded up
        range.span.to.side = CUT_AFTER_PREFIX;
    return range;
}

ColumnRange range_of_chunk(RangeReader *reader, const ChunkNotes *notes, int64_t row_count) {
    const FileColumn *column = reader->binding->values.column;
    StoredStatistics statistics = notes->statistics;
    if (!reader->has_order || !statistics.min.data) {
        bool is_signed = column->physical < PHYSICAL_BYTE_ARRAY && column->meaning != MEANING_UNSIGNED;
        statistics.min = is_signed ? notes->signed_min : (Str){0};
        statistics.max = is_signed ? notes->signed_max : (Str){0};
    }
    return range_of(reader, statistics, row_count);
}

ColumnRange range_of_page(RangeReader *reader, const IndexedPage *page) {
    StoredStatistics statistics = page->statistics;
    if (!reader->has_order)
        statistics.min = statistics.max = (Str){0};
    return range_of(reader, statistics, page->row_count);
}

typedef struct {
    const Filter *filter;
    const ColumnRange *ranges;
} Subject;

static bool may_meet(const ColumnRange *range, const ValueSet *values, bool has_null) {
    Value nan = {.real = NAN};
    return (range->may_be_null && has_null) ||
           (range->may_be_nan && value_member(values->type) == VALUE_REAL &&
            value_set_meets(values, span_of(nan, nan))) ||
           (range->may_be_other && value_set_meets(values, range->span));
}

static bool may_pass(const void *argument, size_t index) {
    const Subject *subject = argument;
    const FilterTest *test = &subject->filter->tests[index];
    return may_meet(&subject->ranges[test->column], &test->values, test->passes_null);
}

static bool must_pass(const void *argument, size_t index) {
    const Subject *subject = argument;
    const FilterTest *test = &subject->filter->tests[index];
    ValueSet others = test->values;
    others.inverted = !others.inverted;
    return !may_meet(&subject->ranges[test->column], &others, !test->passes_null);
}

RangeMatch ranges_match(const Filter *filter, const ColumnRange *ranges) {
    Subject subject = {filter, ranges};
    if (!filter_node_holds(filter->root, may_pass, &subject))
        return MATCH_NONE;
    return filter_node_holds(filter->root, must_pass, &subject) ? MATCH_ALL : MATCH_SOME;
}
