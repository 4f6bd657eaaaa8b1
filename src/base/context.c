#include "base/context.h"

#include "base/machine.h"

#include <stdarg.h>

// One call of context_parallel. Pool threads may reach it after the call has returned, so it is counted.
typedef struct {
    Context *context;
    ContextTask task;
    void *argument;
    GMutex lock;
    GCond idle;
    size_t next, count, failed_index;
    int workers, running;
    Status status;
    Error error;
} Loop;

static void loop_clear(void *data) {
    Loop *loop = data;
    g_mutex_clear(&loop->lock);
    g_cond_clear(&loop->idle);
}

static void loop_work(Loop *loop) {
    Error error;
    g_mutex_lock(&loop->lock);
    int worker = loop->workers++;
    loop->running++;
    while (loop->next < loop->count && loop->status == SINTER_OK) {
        size_t index = loop->next++;
        g_mutex_unlock(&loop->lock);
        Status status = context_check(loop->context, &error);
        if (status == SINTER_OK)
            status = loop->task(loop->argument, index, worker, &error);
        g_mutex_lock(&loop->lock);
        if (status != SINTER_OK && (loop->status == SINTER_OK || index < loop->failed_index)) {
            loop->status = status;
            loop->failed_index = index;
            loop->error = error;
        }
    }
    loop->running--;
    g_cond_signal(&loop->idle);
    g_mutex_unlock(&loop->lock);
}

static void loop_help(void *loop, G_GNUC_UNUSED void *unused) {
    loop_work(loop);
    g_atomic_rc_box_release_full(loop, loop_clear);
}

static MUST_USE Status run_loop(Context *context, ThreadPool *pool, size_t width, size_t count,
                                ContextTask task, void *argument, Error *err) {
    Loop *loop = g_atomic_rc_box_new0(Loop);
    *loop = (Loop){.context = context, .task = task, .argument = argument, .count = count};
    g_mutex_init(&loop->lock);
    g_cond_init(&loop->idle);
    for (size_t i = 1; i < MIN(count, width); i++)
        thread_pool_push(pool, g_atomic_rc_box_acquire(loop));
    loop_work(loop);

    g_mutex_lock(&loop->lock);
    while (loop->running)
        g_cond_wait(&loop->idle, &loop->lock);
    Status status = loop->status;
    if (status != SINTER_OK)
        *err = loop->error;
    g_mutex_unlock(&loop->lock);
    g_atomic_rc_box_release_full(loop, loop_clear);
    return status;
}

Status context_parallel(Context *context, size_t count, ContextTask task, void *argument, Error *err) {
    return run_loop(context, context->pool, (size_t)context->threads, count, task, argument, err);
}

Status context_parallel_wide(Context *context, size_t width, size_t count, ContextTask task, void *argument,
                             Error *err) {
    ThreadPool *pool = thread_pool_new(loop_help, NULL, (int)width);
    Status status = run_loop(context, pool, width, count, task, argument, err);
    thread_pool_free(pool);
    return status;
}

Context *context_new(ContextOptions options) {
    Context *context = g_new0(Context, 1);
    context->options = options;
    context->threads = options.threads > 0 ? options.threads : machine_cpus();
    context->budget =
        budget_new(options.memory_bytes ? options.memory_bytes : machine_default_memory_bytes());
    context->pool = thread_pool_new(loop_help, NULL, MAX(context->threads - 1, 1));
    context->random = options.seed ? g_rand_new_with_seed(options.seed) : g_rand_new();
    g_mutex_init(&context->lock);
    return context;
}

void context_free(Context *context) {
    if (!context)
        return;
    thread_pool_free(context->pool);
    budget_free(context->budget);
    g_rand_free(context->random);
    g_mutex_clear(&context->lock);
    g_free(context);
}

int64_t context_now_ms(Context *context) {
    if (!context->options.now_ms)
        return g_get_real_time() / 1000;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
    return context->options.now_ms(context->options.user);
}

void context_sleep_ms(Context *context, int64_t duration_ms) {
    if (context->options.sleep_ms) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
        context->options.sleep_ms(context->options.user, duration_ms);
        return;
    }
    // Polled, because a signal handler cannot wake a condition.
    const int64_t step_ms = 20;
    Error ignored;
    for (; duration_ms > 0 && context_check(context, &ignored) == SINTER_OK; duration_ms -= step_ms)
        g_usleep((gulong)MIN(duration_ms, step_ms) * 1000);
}

uint64_t context_random(Context *context) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
    uint64_t high = g_rand_int(context->random);
    return high << 32 | g_rand_int(context->random);
}

const char *context_uuid(Context *context, Arena *arena) {
    uint64_t high = context_random(context), low = context_random(context);
    return arena_printf(arena, "%08x-%04x-4%03x-%04x-%012llx", (unsigned)(high >> 32),
                        (unsigned)(high >> 16) & 0xffff, (unsigned)high & 0xfff,
                        0x8000 | ((unsigned)(low >> 48) & 0x3fff), low & 0xffffffffffffULL);
}

void context_cancel(Context *context) {
    context->cancelled = true;
    context->grace_end_us = 0;
}

static int64_t deadline_after(int64_t duration_ms) {
    return duration_ms ? g_get_monotonic_time() + MIN(duration_ms, INT64_MAX / 2000) * 1000 : 0;
}

void context_start(Context *context, int64_t timeout_ms) {
    context->cancelled = false;
    context->deadline_us = deadline_after(timeout_ms);
    context_start_step(context, 0);
}

void context_start_step(Context *context, int64_t timeout_ms) {
    context->step_cancelled = false;
    context->step_deadline_us = deadline_after(timeout_ms);
    context->grace_end_us = 0;
}

void context_cancel_step(Context *context) {
    context->step_cancelled = true;
}

void context_grant_grace(Context *context, int64_t duration_ms) {
    context->grace_end_us = deadline_after(duration_ms);
}

static bool has_passed(int64_t deadline_us) {
    return deadline_us && g_get_monotonic_time() > deadline_us;
}

Status context_check(Context *context, Error *err) {
    int64_t grace_end_us = context->grace_end_us;
    if (grace_end_us && !has_passed(grace_end_us))
        return SINTER_OK;
    if (context->cancelled || context->step_cancelled ||
        (context->options.is_stopped && context->options.is_stopped(context->options.user)))
        return FAIL(err, SINTER_CANCELLED, "cancelled");
    if (has_passed(context->deadline_us))
        return FAIL(err, SINTER_CANCELLED, "out of time (--timeout)");
    if (has_passed(context->step_deadline_us))
        return FAIL(err, SINTER_CANCELLED, "out of time (the timeout of the table's policy)");
    return SINTER_OK;
}

int64_t context_book_request_us(Context *context) {
    context = context->options.pacer ?: context;
    int64_t rate = context->options.max_requests_per_second;
    if (!rate)
        return 0;
    int64_t now_us = g_get_monotonic_time(), booked_us = context->next_request_us, turn_us;
    do
        turn_us = MAX(booked_us, now_us);
    while (!atomic_compare_exchange_weak(&context->next_request_us, &booked_us,
                                         turn_us + (G_USEC_PER_SEC - 1) / rate + 1));
    return turn_us - now_us;
}

void context_count_traffic(Context *context, Traffic more) {
    context->requests += more.requests;
    context->read_bytes += more.read_bytes;
    context->written_bytes += more.written_bytes;
}

Traffic context_traffic(Context *context) {
    return (Traffic){context->requests, context->read_bytes, context->written_bytes};
}

void context_progress(Context *context, Progress progress) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
    if (context->frame.whole.phase) {
        double share =
            progress.total_bytes > 0 ? (double)progress.done_bytes / (double)progress.total_bytes : 0;
        progress = context->frame.whole;
        progress.done_bytes +=
            (int64_t)(CLAMP(share, 0, 1) * (double)MIN(context->frame.step_bytes, INT64_MAX / 2));
    }
    if (context->options.progress)
        context->options.progress(context->options.user, progress);
}

void context_frame_progress(Context *context, ProgressFrame frame) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
    context->frame = frame;
}

void context_warn(Context *context, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->lock);
    if (context->options.warning)
        context->options.warning(context->options.user, message);
}
