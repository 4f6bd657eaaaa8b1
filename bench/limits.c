// Times what no compaction of some Parquet files can do without, for the benchmark to print beside it.
// Usage: bench_limits THREADS ZSTD_LEVEL SCRATCH_FOLDER < a path on each line
#include "base/context.h"
#include "format/parquet/footer.h"
#include "format/parquet/page.h"
#include "store/store.h"

#include <stdio.h>

typedef struct {
    Codec codec;
    Str bytes;
    size_t plain_bytes;
} Page;

typedef struct {
    Codecs *codecs;
    Buffer plain, stored;
    Upload *upload;
} Worker;

typedef struct {
    Context *context;
    Arena *arena;
    Store *store;
    int zstd_level;
    bool compresses;
    VEC(const char *) paths;
    VEC(Page) pages;
    Worker *workers;
} Job;

static Status copy_file(void *argument, size_t index, int thread, Error *err) {
    const Job *job = argument;
    Worker *worker = &job->workers[thread];
    TRY(store_read_whole(job->store, job->paths.items[index], &worker->plain, err));
    Str bytes = buffer_str(&worker->plain);
    return upload_append(worker->upload, &bytes, 1, err);
}

// Into a file for each thread, synced.
static MUST_USE Status copy_files(Job *job, const char *folder, Error *err) {
    for (int i = 0; i < job->context->threads; i++)
        TRY(store_begin_upload(job->store, arena_printf(job->arena, "%s/%d", folder, i),
                               &job->workers[i].upload, err));
    TRY(context_parallel(job->context, job->paths.count, copy_file, job, err));
    for (int i = 0; i < job->context->threads; i++)
        TRY(upload_finish(job->workers[i].upload, err));
    return store_flush(job->store, err);
}

static MUST_USE Status list_pages(Job *job, const ChunkInfo *chunk, Str file, Error *err) {
    for (size_t at = (size_t)chunk->start_bytes, end = at + (size_t)chunk->compressed_bytes; at < end;) {
        PageHeader header;
        REQUIRE(page_header_parse((Str){file.data + at, file.size - at}, &header), "no page at byte %zu", at);
        size_t levels = header.rep_bytes + header.def_bytes;
        Str body = {file.data + at + header.header_bytes + levels, header.compressed_bytes - levels};
        if (!header.values_are_uncompressed)
            VEC_PUSH(job->arena, &job->pages, (Page){chunk->codec, body, header.uncompressed_bytes - levels});
        at += header.header_bytes + header.compressed_bytes;
    }
    return SINTER_OK;
}

static MUST_USE Status load_pages(Job *job, const char *path, Error *err) {
    Budget *budget = job->context->budget;
    Buffer *file = buffer_in_arena(job->arena, budget);
    TRY(store_read_whole(job->store, path, file, err));
    size_t size = 0;
    TRY(footer_size(buffer_str(file), (int64_t)file->size, &size, err));
    size_t start = file->size - FOOTER_TRAILER_BYTES - size;
    Footer footer = {.row_groups.budget = budget, .chunks.budget = budget};
    Status status = footer_parse((Str){file->data + start, size}, (int64_t)start, &footer, err);
    for (size_t i = 0; status == SINTER_OK && i < footer.chunks.size / sizeof(ChunkInfo); i++)
        status = list_pages(job, (const ChunkInfo *)footer.chunks.data + i, buffer_str(file), err);
    footer_clear(&footer);
    return status;
}

enum { PAGES_PER_TASK = 16 };

static Status code_pages(void *argument, size_t index, int thread, Error *err) {
    const Job *job = argument;
    Worker *worker = &job->workers[thread];
    for (size_t i = index * PAGES_PER_TASK; i < MIN((index + 1) * PAGES_PER_TASK, job->pages.count); i++) {
        const Page *page = &job->pages.items[i];
        TRY(codec_decompress(worker->codecs, page->codec, page->bytes, page->plain_bytes, &worker->plain,
                             err));
        worker->stored.size = 0;
        int level = page->codec == CODEC_ZSTD ? job->zstd_level : CODEC_DEFAULT_LEVEL;
        if (job->compresses)
            TRY(codec_compress(worker->codecs, page->codec, level, buffer_str(&worker->plain),
                               &worker->stored, err));
    }
    return SINTER_OK;
}

static void report(const char *name, int64_t start_us) {
    printf("%s %f\n", name, (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
}

static MUST_USE Status measure(Job *job, const char *folder, Error *err) {
    int64_t start_us = g_get_monotonic_time();
    TRY(copy_files(job, folder, err));
    report("copy", start_us);
    for (size_t i = 0; i < job->paths.count; i++)
        TRY(load_pages(job, job->paths.items[i], err), "reading %s", job->paths.items[i]);
    for (int pass = 0; pass < 2; pass++) {
        job->compresses = pass;
        start_us = g_get_monotonic_time();
        TRY(context_parallel(job->context, job->pages.count / PAGES_PER_TASK + 1, code_pages, job, err));
        report(job->compresses ? "recompress" : "decompress", start_us);
    }
    return SINTER_OK;
}

// The process ends without freeing anything.
int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "Usage: %s THREADS ZSTD_LEVEL SCRATCH_FOLDER < PATHS\n", argv[0]);
        return 2;
    }
    ContextOptions options = {.threads = (int)g_ascii_strtoll(argv[1], NULL, 10), .memory_bytes = SIZE_MAX};
    Job job = {context_new(options), arena_new(), store_new_local(), (int)g_ascii_strtoll(argv[2], NULL, 10)};
    job.workers = ARENA_NEW(job.arena, Worker, (size_t)job.context->threads);
    Buffer empty = {.budget = job.context->budget};
    for (int i = 0; i < job.context->threads; i++)
        job.workers[i] = (Worker){codecs_new(), empty, empty};
    for (char line[PATH_MAX]; fgets(line, sizeof line, stdin);)
        VEC_PUSH(job.arena, &job.paths, arena_strdup(job.arena, g_strchomp(line)));
    Error err;
    if (measure(&job, argv[3], &err) == SINTER_OK)
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
