#include "format/parquet/source_private.h"

#include <libdeflate.h>

enum {
    NARROW_SHARE = 4, // with at most one column in this many wanted, only their chunks are fetched
    ROUND_TRIP_BYTES = 1024 * 1024, // an object store sends this in the time that it takes to answer
    FETCH_SHARE = 4,
    MOST_BOOKMARKS = 256,  // for one chunk
    FOREIGN_EXPANSION = 4, // as scratch Parquet
};

static guint hash_schema(gconstpointer schema) {
    const Str *bytes = schema;
    return libdeflate_crc32(0, bytes->data, bytes->size);
}

static gboolean equal_schemas(gconstpointer a, gconstpointer b) {
    return str_equal(*(const Str *)a, *(const Str *)b);
}

Binder *binder_new(Context *context, Store *store, const Layout *layout, const Schema *table_schema,
                   const NameMapping *mapping) {
    Binder *binder = g_new0(Binder, 1);
    *binder = (Binder){context, store, layout, table_schema, mapping};
    g_mutex_init(&binder->lock);
    g_mutex_init(&binder->room.lock);
    binder->room.most_bytes =
        (budget_limit_bytes(context->budget) - budget_used_bytes(context->budget)) / FETCH_SHARE;
    binder->arena = arena_new();
    binder->bindings = g_hash_table_new(hash_schema, equal_schemas);
    return binder;
}

void binder_free(Binder *binder) {
    if (!binder)
        return;
    g_hash_table_unref(binder->bindings);
    budget_release(binder->context->budget, binder->reserved_bytes);
    arena_free(binder->arena);
    g_mutex_clear(&binder->room.lock);
    g_mutex_clear(&binder->lock);
    g_free(binder);
}

static void release_binder(void *binder) {
    binder_free(binder);
}

Binder *binder_in_arena(Arena *arena, Binder *binder) {
    return arena_defer(arena, binder, release_binder);
}

void binder_limit_fetching(Binder *binder, size_t most_bytes) {
    binder->room.most_bytes = most_bytes;
}

void binder_keep_footers(Binder *binder) {
    binder->keeps_footers = true;
}

Status binder_find_binding(Binder *binder, Str schema, const Binding **out, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&binder->lock);
    *out = g_hash_table_lookup(binder->bindings, &schema);
    if (*out)
        return SINTER_OK;
    Binding *binding = ARENA_NEW(binder->arena, Binding, 1);
    TRY(binding_build(binder->arena, schema, binder->layout, binder->table_schema, binder->mapping, binding,
                      err));
    Str *key = ARENA_NEW(binder->arena, Str, 1);
    *key = arena_copy(binder->arena, schema);
    size_t size_bytes = arena_size_bytes(binder->arena);
    TRY(budget_reserve(binder->context->budget, size_bytes - binder->reserved_bytes, err));
    binder->reserved_bytes = size_bytes;
    g_hash_table_insert(binder->bindings, key, binding);
    *out = binding;
    return SINTER_OK;
}

static Source *source_new(Binder *binder, const SourceFile *file) {
    Buffer empty = {.budget = binder->context->budget};
    Source *source = g_atomic_rc_box_new0(Source);
    *source = (Source){.store = binder->store,
                       .layout = binder->layout,
                       .file = *file,
                       .footer = {.row_groups = empty, .chunks = empty},
                       .first_rows = empty,
                       .bytes = empty,
                       .tail = empty,
                       .unfetched = {empty},
                       .room = &binder->room};
    if (position_set_next(file->deleted, 0) == INT64_MAX)
        source->file.deleted = NULL;
    g_mutex_init(&source->lock);
    return source;
}

static void source_clear(void *data) {
    Source *source = data;
    source_drop_fetches(source);
    footer_clear(&source->footer);
    store_free(source->scratch);
    buffer_free(&source->first_rows);
    buffer_free(&source->bytes);
    buffer_free(&source->tail);
    position_set_clear(&source->unfetched);
    g_clear_pointer(&source->bookmarks, g_hash_table_unref);
    g_mutex_clear(&source->lock);
}

Source *source_share(Source *source) {
    return g_atomic_rc_box_acquire(source);
}

void source_free(Source *source) {
    if (source)
        g_atomic_rc_box_release_full(source, source_clear);
}

static MUST_USE Status number_rows(Source *source, Error *err) {
    size_t count = source_row_group_count(source);
    int64_t position = 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        TRY(buffer_append(&source->first_rows, &position, sizeof position, err));
        REQUIRE(!__builtin_add_overflow(position, source_row_count(source, i), &position),
                "corrupt footer: it claims more rows than can be numbered");
    }
    return SINTER_OK;
}

Status source_read_footer(Binder *binder, Source *source, int64_t file_bytes, Error *err) {
    Buffer *bytes = &source->bytes;
    bool whole = (int64_t)bytes->size == file_bytes;
    size_t size = 0;
    TRY(footer_size(buffer_str(bytes), file_bytes, &size, err));
    size_t framed = size + FOOTER_TRAILER_BYTES;
    source->file_bytes = file_bytes;
    source->data_end_bytes = file_bytes - (int64_t)framed;
    if (framed > bytes->size) {
        ReadRequest request = {source->file.location, READ_RANGE, source->data_end_bytes, (int64_t)framed,
                               .into = bytes};
        TRY(store_read(source->store, &request, 1, err));
    }
    REQUIRE(!whole || memcmp(bytes->data, "PAR1", FOOTER_MAGIC_BYTES) == 0,
            "corrupt file: it does not start with PAR1");
    TRY(footer_parse((Str){buffer_end(bytes) - framed, size}, source->data_end_bytes, &source->footer, err));
    if (!source->binding)
        TRY(binder_find_binding(binder, source->footer.schema, &source->binding, err));
    REQUIRE(source_row_group_count(source) == 0 ||
                source->footer.column_count == source->binding->column_count,
            "corrupt footer: its row groups have %zu columns and its schema has %zu",
            source->footer.column_count, source->binding->column_count);
    source->footer.schema = (Str){0};
    if (!whole && binder->keeps_footers) {
        source->tail = *bytes;
        *bytes = (Buffer){.budget = bytes->budget};
    } else if (!whole) {
        buffer_free(bytes);
    }
    source->is_distant = !whole && store_concurrency(source->store, source->file.location) > 1;
    return number_rows(source, err);
}

size_t binder_held_bytes(const Binder *binder, size_t most_bytes) {
    return CLAMP(budget_limit_bytes(binder->context->budget) / 64, SOURCE_TAIL_BYTES, most_bytes);
}

static int64_t largest_whole_bytes(const Binder *binder, const char *location) {
    size_t most_bytes = SOURCE_LARGEST_WHOLE_BYTES;
    if (binder->layout->leaf_count * NARROW_SHARE <= binder->table_schema->root.field_count)
        most_bytes = store_concurrency(binder->store, location) > 1 ? ROUND_TRIP_BYTES : SOURCE_TAIL_BYTES;
    return (int64_t)binder_held_bytes(binder, most_bytes);
}

size_t source_expected_memory_bytes(const Binder *binder, const SourceFile *file) {
    if (file->format != FILE_PARQUET)
        return sizeof(Source) +
               MIN((size_t)CLAMP(file->size_bytes, 0, SOURCE_LARGEST_WHOLE_BYTES) * FOREIGN_EXPANSION,
                   binder_held_bytes(binder, SOURCE_LARGEST_WHOLE_BYTES));
    bool is_whole = file->size_bytes > 0 && file->size_bytes <= largest_whole_bytes(binder, file->location);
    return sizeof(Source) + (is_whole ? (size_t)file->size_bytes : SOURCE_TAIL_BYTES);
}

ReadRequest source_first_read(const Binder *binder, const char *location, int64_t size_bytes) {
    return (ReadRequest){location, READ_WHOLE_OR_TAIL, .length_bytes = SOURCE_TAIL_BYTES,
                         .whole_limit_bytes = largest_whole_bytes(binder, location),
                         .expected_size_bytes = size_bytes};
}

static ReadRequest describe_listed(const void *list, size_t index) {
    const SourceList *self = list;
    return source_first_read(self->binder, self->files[index].location, self->files[index].size_bytes);
}

ReadAhead *source_read_ahead(const SourceList *list) {
    return read_ahead_new(
        (ReadList){list->binder->context, list->binder->store, list->count, describe_listed, list});
}

Status source_open_ahead(Binder *binder, const SourceFile *file, ReadAhead *ahead, size_t index, Source **out,
                         Error *err) {
    g_autoptr(Source) source = source_new(binder, file);
    int64_t file_bytes = 0;
    TRY(read_ahead_take(ahead, index, &source->bytes, &file_bytes, err));
    const ForeignFormat *format = NULL;
    TRY(source_recognise(binder, file, buffer_str(&source->bytes), file_bytes, &format, err));
    TRY(format ? source_open_foreign(binder, source, format, file_bytes, err)
               : source_read_footer(binder, source, file_bytes, err),
        "reading %s", file->location);
    *out = g_steal_pointer(&source);
    return SINTER_OK;
}

Status source_open(Binder *binder, const SourceFile *file, Source **out, Error *err) {
    SourceList list = {binder, file, 1};
    g_autoptr(ReadAhead) ahead = source_read_ahead(&list);
    return source_open_ahead(binder, file, ahead, 0, out, err);
}

int64_t source_file_bytes(const Source *source) {
    return source->foreign_bytes ?: source->file_bytes;
}

size_t source_row_group_count(const Source *source) {
    return footer_row_group_count(&source->footer);
}

int64_t source_row_count(const Source *source, size_t row_group) {
    return footer_row_group(&source->footer, row_group)->row_count;
}

int64_t source_first_row(const Source *source, size_t row_group) {
    return row_group ? ((const int64_t *)source->first_rows.data)[row_group] : 0;
}

int64_t source_total_rows(const Source *source) {
    int64_t rows = 0;
    for (size_t i = 0; i < source_row_group_count(source); i++)
        rows += source_row_count(source, i);
    return rows;
}

RowMask source_deleted_rows(const Source *source) {
    return (RowMask){source->file.deleted};
}

int64_t source_kept_rows(const Source *source, RowRange rows, RowMask mask) {
    int64_t first = source_first_row(source, rows.row_group) + rows.first_row - mask.first_position;
    return rows.row_count - position_set_count(mask.dropped, first, first + rows.row_count);
}

int64_t source_live_rows(const Source *source, RowRange rows) {
    return source_kept_rows(source, rows, source_deleted_rows(source));
}

size_t source_memory_bytes(const Source *source) {
    const size_t allocator_bytes = 512;
    return sizeof *source + allocator_bytes + source->bytes.capacity + source->footer.chunks.capacity +
           source->spilled_bytes;
}

bool source_has_leaf(const Source *source, size_t leaf) {
    return source->binding->leaves[leaf].values.column;
}

StoredSize source_leaf_size(const Source *source, size_t row_group, size_t leaf) {
    const LevelSource *values = &source->binding->leaves[leaf].values;
    if (!values->column)
        return (StoredSize){0};
    const ChunkInfo *chunk = footer_chunk(&source->footer, row_group, values->index);
    const Shredding *shredding = source->binding->leaves[leaf].shredding;
    if (!shredding)
        return (StoredSize){chunk->compressed_bytes, chunk->uncompressed_bytes, chunk->codec};
    StoredSize size = {.codec = chunk->codec};
    for (size_t i = 0; i < shredding->root.group->column_count; i++) {
        chunk = footer_chunk(&source->footer, row_group, shredding->root.group->first_column + i);
        size.compressed_bytes += CLAMP(chunk->compressed_bytes, 0, INT64_MAX - size.compressed_bytes);
        size.uncompressed_bytes += CLAMP(chunk->uncompressed_bytes, 0, INT64_MAX - size.uncompressed_bytes);
    }
    return size;
}

// Threads that read neighbouring ranges finish in any order, so many bookmarks are kept, in order of rows.
static size_t bookmarks_up_to(const GArray *bookmarks, int64_t row) {
    size_t count = bookmarks->len;
    while (count && g_array_index(bookmarks, Bookmark, count - 1).rows_before > row)
        count--;
    return count;
}

Bookmark source_find_bookmark(Source *source, const ChunkInfo *chunk, int64_t row) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&source->lock);
    const GArray *bookmarks = source->bookmarks ? g_hash_table_lookup(source->bookmarks, chunk) : NULL;
    size_t count = bookmarks ? bookmarks_up_to(bookmarks, row) : 0;
    return count ? g_array_index(bookmarks, Bookmark, count - 1) : (Bookmark){0};
}

void source_set_bookmark(Source *source, const ChunkInfo *chunk, Bookmark bookmark) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&source->lock);
    if (!source->bookmarks)
        source->bookmarks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *bookmarks = g_hash_table_lookup(source->bookmarks, chunk);
    if (!bookmarks) {
        bookmarks = g_array_new(FALSE, FALSE, sizeof(Bookmark));
        g_hash_table_insert(source->bookmarks, (void *)chunk, bookmarks);
    }
    size_t place = bookmarks_up_to(bookmarks, bookmark.rows_before);
    if (place == 0 || g_array_index(bookmarks, Bookmark, place - 1).offset_bytes != bookmark.offset_bytes)
        g_array_insert_val(bookmarks, (guint)place, bookmark);
    if (bookmarks->len > MOST_BOOKMARKS)
        g_array_remove_index(bookmarks, 0);
}
