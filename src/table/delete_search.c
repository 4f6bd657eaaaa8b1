#include "table/delete_search.h"

enum { BATCH_FILES = 16, BATCH_BYTES = 1024 * 1024 };

Status search_run(const Search *search, size_t count, ContextTask task, void *argument, Error *err) {
    if (search->threads > 1 && count > 1)
        return context_parallel(search->context, count, task, argument, err);
    for (size_t i = 0; i < count; i++) {
        TRY(context_check(search->context, err));
        TRY(task(argument, i, 0, err));
    }
    return SINTER_OK;
}

static SearchReader *search_reader_new(Budget *budget) {
    Codecs *codecs = codecs_new();
    Buffer empty = {.budget = budget};
    SearchReader *reader = g_new(SearchReader, 1);
    *reader = (SearchReader){codecs,
                             equality_reader_new(budget, codecs),
                             leaf_reader_new(budget, codecs),
                             leaf_reader_new(budget, codecs),
                             empty,
                             empty,
                             empty};
    return reader;
}

void search_reader_free(void *reader) {
    SearchReader *self = reader;
    equality_reader_free(self->keys);
    leaf_reader_free(self->paths);
    leaf_reader_free(self->positions);
    codecs_free(self->codecs);
    buffer_free(&self->ages);
    buffer_free(&self->dictionary_ages);
    buffer_free(&self->numbers);
    g_free(self);
}

void search_release_readers(const Search *search) {
    for (void *reader; (reader = g_async_queue_try_pop(search->idle_readers));)
        search_reader_free(reader);
}

typedef struct {
    const Search *search;
    Binder *binder;
    FileList files;
    Visitor visitor;
    void *user;
    VEC(size_t) batch_ends;
} Tour;

typedef struct {
    const Tour *tour;
    size_t file;
    Source *source;
} Stop;

// Readers are pooled and not indexed by worker, because the loops nest.
static Status visit_row_group(void *argument, size_t index, G_GNUC_UNUSED int worker, Error *err) {
    const Stop *stop = argument;
    const Search *search = stop->tour->search;
    SearchReader *reader = g_async_queue_try_pop(search->idle_readers);
    if (!reader)
        reader = search_reader_new(search->context->budget);
    Visit visit = {stop->file, stop->source, {index, 0, source_row_count(stop->source, index)}, reader};
    Status status = stop->tour->visitor(stop->tour->user, &visit, err);
    g_async_queue_push(search->idle_readers, reader);
    return status;
}

static Status visit_batch(void *argument, size_t index, G_GNUC_UNUSED int worker, Error *err) {
    const Tour *tour = argument;
    size_t first = index ? tour->batch_ends.items[index - 1] : 0,
           count = tour->batch_ends.items[index] - first;
    g_autoptr(Arena) arena = arena_new();
    ConstantColumns constants[BATCH_FILES] = {0};
    SourceFile described[BATCH_FILES];
    Source *sources[BATCH_FILES];
    for (size_t i = 0; i < count; i++) {
        const LiveFile *file = tour->files.items[first + i];
        if (file->content == CONTENT_DATA)
            partition_constants(arena, file->partition->spec, file->partition->values, &constants[i]);
        described[i] = (SourceFile){file->location, file->size_bytes, file->record_count, &constants[i]};
    }
    TRY(source_open(tour->binder, described, count, sources, err));
    Status status = SINTER_OK;
    for (size_t i = 0; i < count; source_free(sources[i++]))
        if (status == SINTER_OK)
            status = search_run(tour->search, source_row_group_count(sources[i]), visit_row_group,
                                &(Stop){tour, first + i, sources[i]}, err);
    return status;
}

Status search_visit(const Search *search, Binder *binder, FileList files, Visitor visitor, void *user,
                    Error *err) {
    g_autoptr(Arena) arena = arena_new();
    Tour tour = {search, binder, files, visitor, user};
    size_t most_files = CLAMP(files.count / (4 * (size_t)search->threads), 1, BATCH_FILES);
    size_t most_bytes = MIN(search->keys_bytes / 16 / (size_t)search->threads, BATCH_BYTES);
    for (size_t i = 0, first = 0, size_bytes = 0; i < files.count; i++) {
        size_bytes +=
            source_expected_memory_bytes(binder, &(SourceFile){.size_bytes = files.items[i]->size_bytes});
        if (i + 1 == files.count || i + 1 - first == most_files || size_bytes >= most_bytes) {
            VEC_PUSH(arena, &tour.batch_ends, first = i + 1);
            size_bytes = 0;
        }
    }
    return search_run(search, tour.batch_ends.count, visit_batch, &tour, err);
}
