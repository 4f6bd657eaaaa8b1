#include "format/parquet/unshredder.h"

#include "format/parquet/chunk_reader.h"

#include <stdlib.h>

enum { BATCH_BYTES = 256 * 1024 };

#define DISAGREEMENT "the columns of a shredded variant disagree"

// A position in one column's levels.
typedef struct {
    ChunkReader chunk;
    LeafBatch batch;
    size_t level, value;
} Cursor;

// Where the row's metadata has one of the shredded names, if `metadata_number` is the current one.
typedef struct {
    uint64_t metadata_number;
    uint32_t id;
} NameId;

struct Unshredder {
    Source *source;
    const Shredding *shredding;
    Codecs *codecs;
    RowRange rows;
    int64_t rows_done;
    Buffer cursors; // one for each of the variant's columns, once they are started
    Buffer metadata, name_ids;
    VariantNames names;
    uint64_t metadata_number;
    Buffer members; // a stack, for the objects and arrays being built
    Buffer def, rep, data, offsets;
};

Unshredder *unshredder_new(Budget *budget, Codecs *codecs, Source *source, const Shredding *shredding,
                           RowRange rows) {
    Buffer empty = {.budget = budget};
    Unshredder *self = g_new(Unshredder, 1);
    *self = (Unshredder){.source = source, .shredding = shredding, .codecs = codecs, .rows = rows};
    self->cursors = self->metadata = self->name_ids = self->members = empty;
    self->def = self->rep = self->data = self->offsets = empty;
    return self;
}

static void close_columns(Unshredder *self) {
    for (size_t i = 0; i < self->cursors.size / sizeof(Cursor); i++)
        chunk_reader_clear(&((Cursor *)self->cursors.data)[i].chunk);
    buffer_free(&self->cursors);
}

void unshredder_free(Unshredder *unshredder) {
    if (!unshredder)
        return;
    close_columns(unshredder);
    Buffer *buffers[] = {&unshredder->metadata, &unshredder->name_ids, &unshredder->members, &unshredder->def,
                         &unshredder->rep,      &unshredder->data,     &unshredder->offsets};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_free(buffers[i]);
    g_free(unshredder);
}

// ---- Columns

// That of the node's first column; the others follow it.
static Cursor *cursor_of(const Unshredder *self, const FileNode *node) {
    return (Cursor *)self->cursors.data + (node->first_column - self->shredding->root.group->first_column);
}

// The next repetition level, which is 0 at the end.
static MUST_USE Status peek_rep(Cursor *cursor, uint8_t *out, Error *err) {
    if (cursor->level == cursor->batch.level_count && !chunk_reader_is_done(&cursor->chunk)) {
        TRY(chunk_reader_next(&cursor->chunk, true, &cursor->batch, err));
        cursor->level = cursor->value = 0;
    }
    *out =
        cursor->batch.rep && cursor->level < cursor->batch.level_count ? cursor->batch.rep[cursor->level] : 0;
    return SINTER_OK;
}

// The next definition level, which the other columns say comes with the repetition level `rep`.
static MUST_USE Status peek_def(Cursor *cursor, uint8_t rep, uint8_t *out, Error *err) {
    uint8_t own_rep = 0;
    TRY(peek_rep(cursor, &own_rep, err));
    REQUIRE(cursor->level < cursor->batch.level_count && own_rep == rep, DISAGREEMENT);
    *out = cursor->batch.def ? cursor->batch.def[cursor->level] : cursor->chunk.column->max_def;
    return SINTER_OK;
}

// Only after peeking. It stays valid until the cursor is used again.
static Str take_value(Cursor *cursor) {
    cursor->level++;
    return batch_value(&cursor->batch, cursor->value++);
}

// A null or an empty array takes one level from every column beneath it.
static MUST_USE Status skip_node(Unshredder *self, const FileNode *node, uint8_t rep, uint8_t def,
                                 Error *err) {
    for (size_t i = 0; i < node->column_count; i++) {
        Cursor *cursor = cursor_of(self, node) + i;
        uint8_t own_def = 0;
        TRY(peek_def(cursor, rep, &own_def, err));
        REQUIRE(own_def == def, DISAGREEMENT);
        cursor->level++;
    }
    return SINTER_OK;
}

// Whether `node` is there, given that its parent is. If not, it is skipped.
static MUST_USE Status enter(Unshredder *self, const FileNode *node, uint8_t parent_def, uint8_t rep,
                             bool *out, Error *err) {
    *out = false;
    if (!node)
        return SINTER_OK;
    uint8_t def = 0;
    TRY(peek_def(cursor_of(self, node), rep, &def, err));
    REQUIRE(def >= parent_def, DISAGREEMENT);
    *out = def >= node->def;
    return *out ? SINTER_OK : skip_node(self, node, rep, def, err);
}

// Moves from wherever the chunk could be entered to the start of the first row.
static MUST_USE Status seek(Cursor *cursor, int64_t first_row, Error *err) {
    for (int64_t rows_begun = cursor->chunk.rows_read;;) {
        uint8_t rep = 0, def = 0;
        TRY(peek_rep(cursor, &rep, err));
        if (rep == 0 && rows_begun++ == first_row)
            return SINTER_OK;
        TRY(peek_def(cursor, rep, &def, err));
        cursor->level++;
        cursor->value += def == cursor->chunk.column->max_def;
    }
}

static MUST_USE Status start(Unshredder *self, Error *err) {
    const FileNode *group = self->shredding->root.group;
    TRY(buffer_reset(&self->name_ids, self->shredding->names.count * sizeof(NameId), err));
    memset(self->name_ids.data, 0, self->name_ids.size);
    TRY(buffer_reserve(&self->members, 0, err));
    TRY(buffer_reset(&self->cursors, group->column_count * sizeof(Cursor), err));
    Cursor *cursors = cursor_of(self, group);
    for (size_t i = 0; i < group->column_count; i++)
        cursors[i] = (Cursor){chunk_reader_make(self->cursors.budget, self->codecs)};
    for (size_t i = 0, column = group->first_column; i < group->column_count; i++, column++) {
        const ChunkInfo *chunk = footer_chunk(&self->source->footer, self->rows.row_group, column);
        TRY(chunk_reader_start(&cursors[i].chunk, self->source, chunk, &self->shredding->columns[column],
                               self->rows, err));
        TRY(seek(&cursors[i], self->rows.first_row, err));
    }
    return SINTER_OK;
}

static MUST_USE Status finish(Unshredder *self, Error *err) {
    const FileNode *group = self->shredding->root.group;
    bool ends_chunks =
        self->rows.first_row + self->rows.row_count == source_row_count(self->source, self->rows.row_group);
    for (size_t i = 0; i < group->column_count; i++) {
        Cursor *cursor = cursor_of(self, group) + i;
        Bookmark bookmark = cursor->chunk.batch_start;
        uint8_t rep = 0;
        TRY(peek_rep(cursor, &rep, err));
        REQUIRE(rep == 0 && ends_chunks == (cursor->level == cursor->batch.level_count),
                "corrupt chunk: it does not have the rows that the footer records");
        if (!ends_chunks)
            source_set_bookmark(self->source, cursor->chunk.pages.chunk, bookmark);
    }
    close_columns(self); // the reader may now be idle for long
    return SINTER_OK;
}

// ---- Values

// Neighbouring rows mostly have the same metadata.
static MUST_USE Status use_metadata(Unshredder *self, Str metadata, Error *err) {
    if (self->metadata_number && str_equal(metadata, buffer_str(&self->metadata)))
        return SINTER_OK;
    self->metadata.size = 0;
    TRY(buffer_append(&self->metadata, metadata.data, metadata.size, err));
    REQUIRE(variant_names_read(buffer_str(&self->metadata), &self->names),
            "a variant's metadata is malformed, or not of version %d", VARIANT_VERSION);
    self->metadata_number++;
    for (uint32_t id = 0; id < self->names.count; id++) {
        Str name = variant_name(&self->names, id);
        size_t index = name.data ? shredding_find_name(self->shredding, name) : SIZE_MAX;
        if (index != SIZE_MAX)
            ((NameId *)self->name_ids.data)[index] = (NameId){self->metadata_number, id};
    }
    return SINTER_OK;
}

static MUST_USE Status push_member(Unshredder *self, VariantMember member, Error *err) {
    return buffer_append(&self->members, &member, sizeof member, err);
}

static int compare_members(const void *a, const void *b) {
    return str_compare(((const VariantMember *)a)->name, ((const VariantMember *)b)->name);
}

// Where an object's or array's values and members start.
typedef struct {
    size_t data, members;
} Mark;

static MUST_USE Status enclose(Unshredder *self, Mark mark, VariantKind kind, bool needs_sorting,
                               Error *err) {
    VariantMember *members = (VariantMember *)(self->members.data + mark.members);
    size_t count = (self->members.size - mark.members) / sizeof *members;
    self->members.size = mark.members;
    if (needs_sorting)
        qsort(members, count, sizeof *members, compare_members);
    return variant_enclose(&self->data, mark.data, kind, members, count, err);
}

// Appends the shred's value, or nothing if it is missing. `parent_def` is the level at which its parent is
// there.
static MUST_USE Status add_shred(Unshredder *self, const Shred *shred, uint8_t parent_def, uint8_t rep,
                                 Error *err);

// Only an object's field can be missing; elsewhere that means a null.
static MUST_USE Status add_shred_or_null(Unshredder *self, const Shred *shred, uint8_t parent_def,
                                         uint8_t rep, Error *err) {
    size_t before = self->data.size;
    TRY(add_shred(self, shred, parent_def, rep, err));
    return self->data.size > before ? SINTER_OK : variant_append(&self->data, VARIANT_NULL, 0, (Str){0}, err);
}

static MUST_USE Status add_array(Unshredder *self, const Shred *shred, uint8_t rep, Error *err) {
    const FileNode *list = shred->typed;
    Mark mark = {self->data.size, self->members.size};
    uint8_t def = 0;
    TRY(peek_def(cursor_of(self, list), rep, &def, err));
    if (def == list->def)
        TRY(skip_node(self, list, rep, def, err));
    for (bool has_more = def > list->def; has_more; has_more = rep == list->rep + 1) {
        TRY(push_member(self, (VariantMember){.offset = self->data.size - mark.data}, err));
        TRY(add_shred_or_null(self, shred->children, list->def + 1, rep, err));
        TRY(peek_rep(cursor_of(self, list), &rep, err));
    }
    return enclose(self, mark, VARIANT_ARRAY, false, err);
}

// The fields that were not shredded go first, so that they keep their offsets.
static MUST_USE Status add_other_fields(Unshredder *self, const Shred *shred, Str bytes, Error *err) {
    Variant others;
    REQUIRE(variant_read(bytes, &others) && others.kind == VARIANT_OBJECT,
            "%s has shredded fields, but its value is not an object", shred->group->name);
    for (uint32_t i = 0; i < others.count; i++) {
        uint32_t id = variant_name_id(&others, i);
        Str name = variant_name(&self->names, id), child = variant_child(&others, i);
        REQUIRE(name.data && child.size, "the value of %s is a malformed object", shred->group->name);
        // Engines differ on which of the two counts.
        REQUIRE(!shred_find_field(shred, name), "the field %.*s is both shredded and in its object's value",
                STR_ARG(name));
        TRY(push_member(self, (VariantMember){name, id, others.data.size - child.size}, err));
    }
    return buffer_append(&self->data, others.data.data, others.data.size, err);
}

// `others` is NULL if every field was shredded.
static MUST_USE Status add_object(Unshredder *self, const Shred *shred, const Str *others, uint8_t rep,
                                  Error *err) {
    Mark mark = {self->data.size, self->members.size};
    if (others)
        TRY(add_other_fields(self, shred, *others, err));
    for (size_t i = 0; i < shred->child_count; i++) {
        const Shred *field = &shred->children[i];
        size_t before = self->data.size;
        TRY(add_shred(self, field, shred->typed->def, rep, err));
        if (self->data.size == before)
            continue;
        NameId name = ((const NameId *)self->name_ids.data)[field->name_index];
        REQUIRE(name.metadata_number == self->metadata_number,
                "the shredded field %s is not named in its variant's metadata", field->group->name);
        TRY(push_member(self, (VariantMember){field->name, name.id, before - mark.data}, err));
    }
    return enclose(self, mark, VARIANT_OBJECT, others != NULL, err);
}

static Status add_shred(Unshredder *self, const Shred *shred, uint8_t parent_def, uint8_t rep, Error *err) {
    bool is_there = false, has_value = false, has_typed = false;
    TRY(enter(self, shred->group, parent_def, rep, &is_there, err));
    if (!is_there)
        return SINTER_OK;
    TRY(enter(self, shred->value, shred->group->def, rep, &has_value, err));
    TRY(enter(self, shred->typed, shred->group->def, rep, &has_typed, err));
    Str value = has_value ? take_value(cursor_of(self, shred->value)) : (Str){0};
    REQUIRE(!has_value || value.size, "the value of %s is empty", shred->group->name);
    if (!has_typed)
        return buffer_append(&self->data, value.data, value.size, err);
    if (shred->typed->shape == SHAPE_STRUCT)
        return add_object(self, shred, has_value ? &value : NULL, rep, err);
    REQUIRE(!has_value, "%s has both a value and a typed_value", shred->group->name);
    if (shred->typed->shape == SHAPE_LIST)
        return add_array(self, shred, rep, err);
    Cursor *cursor = cursor_of(self, shred->typed);
    return variant_append(&self->data, shred->tag, cursor->chunk.column->scale, take_value(cursor), err);
}

// ---- Rows

static MUST_USE Status add_variant(Unshredder *self, uint8_t rep, Error *err) {
    const Shred *root = &self->shredding->root;
    size_t start_bytes = self->data.size;
    TRY(buffer_append(&self->data, &(uint32_t){0}, sizeof(uint32_t), err));
    // The metadata is passed last, since it may be the first column, which tells that the variant is there.
    Cursor *metadata = cursor_of(self, self->shredding->metadata);
    TRY(use_metadata(self, batch_value(&metadata->batch, metadata->value), err));
    TRY(add_shred_or_null(self, root, root->group->def, rep, err));
    take_value(metadata);
    if (self->data.size > INT32_MAX)
        return FAIL(err, SINTER_UNSUPPORTED, "a row has more than 2 GB of variants");
    store_u32(self->data.data + start_bytes, (uint32_t)(self->data.size - start_bytes - sizeof(uint32_t)));
    return buffer_append(&self->offsets, &(uint32_t){(uint32_t)self->data.size}, sizeof(uint32_t), err);
}

static MUST_USE Status add_row(Unshredder *self, Error *err) {
    const FileNode *group = self->shredding->root.group, *metadata = self->shredding->metadata;
    uint8_t rep = 0, def = 0;
    do {
        TRY(peek_def(cursor_of(self, metadata), rep, &def, err));
        REQUIRE(def < group->def || def == metadata->def, "a variant has no metadata");
        TRY(def < group->def ? skip_node(self, group, rep, def, err) : add_variant(self, rep, err));
        TRY(buffer_append(&self->def, &def, 1, err));
        TRY(buffer_append(&self->rep, &rep, 1, err));
        TRY(peek_rep(cursor_of(self, metadata), &rep, err));
    } while (rep);
    return SINTER_OK;
}

Status unshredder_next(Unshredder *unshredder, LeafBatch *out, bool *is_last, Error *err) {
    Unshredder *self = unshredder;
    if (self->cursors.size == 0)
        TRY(start(self, err));
    self->def.size = self->rep.size = self->offsets.size = 0;
    TRY(buffer_reset(&self->data, 0, err));
    TRY(buffer_append(&self->offsets, &(uint32_t){0}, sizeof(uint32_t), err));
    size_t row_count = 0;
    for (; self->rows_done < self->rows.row_count && self->data.size + self->def.size < BATCH_BYTES;
         self->rows_done++, row_count++)
        TRY(add_row(self, err));
    size_t value_count = self->offsets.size / sizeof(uint32_t) - 1;
    *out = (LeafBatch){
        .level_count = self->def.size,
        .value_count = value_count,
        .row_count = row_count,
        .def = value_count == self->def.size ? NULL : self->def.data,
        .rep = self->shredding->metadata->rep ? self->rep.data : NULL,
        .values = {value_count, 0, self->data.data, (const uint32_t *)self->offsets.data},
    };
    *is_last = self->rows_done == self->rows.row_count;
    return *is_last ? finish(self, err) : SINTER_OK;
}
