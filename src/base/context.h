// base/context.h: what a job runs within: memory, threads, time, randomness, cancellation and a way to
// report. Any thread may call.
#pragma once
#include "base/base.h"
#include "base/thread_pool.h"

#include <stdatomic.h>

typedef struct {
    const char *phase; // "compacting", "verifying"
    int64_t done_bytes, total_bytes;
} Progress;

// One step of a longer job: it takes `whole` another `step_bytes` further.
typedef struct {
    Progress whole;
    int64_t step_bytes;
} ProgressFrame;

typedef struct Context Context;

typedef struct {
    int threads;                     // 0: the CPUs this process may use
    size_t memory_bytes;             // 0: 1GB, or less if the cgroup says so
    int64_t max_requests_per_second; // to stores and catalogs together; 0: no limit
    const char *spill_folder;        // borrowed; NULL: the system's folder for temporary files
    uint32_t seed;                   // 0: from the system. Tests set it to replay a run
    void *user;                      // passed to the callbacks, which are optional and never run concurrently
    int64_t (*now_ms)(void *user);
    void (*sleep_ms)(void *user, int64_t duration_ms);
    void (*progress)(void *user, Progress progress);
    void (*warning)(void *user, const char *message);
    bool (*is_stopped)(void *user); // cancels as context_cancel does; any thread calls it, at any time
    Context *pacer;                 // borrowed: requests count towards its limit on their rate; or NULL
} ContextOptions;

// What went to and from stores and catalog services. A request that is sent again counts again.
typedef struct {
    int64_t requests, read_bytes, written_bytes;
} Traffic;

struct Context {
    Budget *budget;
    int threads;
    bool is_discreet; // whoever reads its messages may have no right to know of other tables
    // The rest is private.
    ContextOptions options;
    ThreadPool *pool;
    GMutex lock;
    GRand *random;
    ProgressFrame frame;
    atomic_bool cancelled, step_cancelled;
    _Atomic int64_t deadline_us, step_deadline_us, grace_end_us, next_request_us;
    _Atomic int64_t requests, read_bytes, written_bytes;
};

Context *context_new(ContextOptions options);
void context_free(Context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_free)

int64_t context_now_ms(Context *context);
void context_sleep_ms(Context *context, int64_t duration_ms); // wakes early when cancelled
uint64_t context_random(Context *context);
const char *context_uuid(Context *context, Arena *arena); // version 4

void context_cancel(Context *context); // safe in a signal handler
// Starts a run: forgets an earlier cancellation, and cancels after `timeout_ms` unless that is 0.
void context_start(Context *context, int64_t timeout_ms);
// The same for one step of a run, which can be stopped without stopping the others.
void context_start_step(Context *context, int64_t timeout_ms);
void context_cancel_step(Context *context);
// Lets work that was stopped go on this long to finish cleanly, unless it is cancelled again. 0 ends that.
void context_grant_grace(Context *context, int64_t duration_ms);
MUST_USE Status context_check(Context *context, Error *err); // SINTER_CANCELLED, or SINTER_OK

// Books a request's turn under the limit on their rate, and returns how long it must wait for it.
int64_t context_book_request_us(Context *context);
void context_count_traffic(Context *context, Traffic more);
Traffic context_traffic(Context *context); // since the context was made

void context_progress(Context *context, Progress progress);
// Until the next call, progress is reported as a share of this step. Zeroed, it is reported as it comes.
void context_frame_progress(Context *context, ProgressFrame frame);
void context_warn(Context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

// `worker` is below `context->threads`, and no two tasks of one call run with the same one at once.
typedef Status (*ContextTask)(void *argument, size_t index, int worker, Error *err);

// Runs tasks 0 to count-1, started in order, on the caller's thread and the pool's. After a failure or a
// cancellation no more start, and the lowest failed task's error is returned. Calls may nest.
MUST_USE Status context_parallel(Context *context, size_t count, ContextTask task, void *argument,
                                 Error *err);
// The same on up to `width` threads, for tasks that mostly wait. `worker` is below that.
MUST_USE Status context_parallel_wide(Context *context, size_t width, size_t count, ContextTask task,
                                      void *argument, Error *err);
