// Faults that ThreadSanitizer must report in this build, or its silence elsewhere would mean nothing.
#include "base/context.h"

enum { TASKS = 2 };

typedef struct {
    const char *fault;
    GMutex locks[TASKS];
    _Atomic int started, finished;
    int total;
} Shared;

// Relaxed, so that waiting orders nothing.
static void wait_for(_Atomic int *counter, int count) {
    while (atomic_load_explicit(counter, memory_order_relaxed) < count)
        g_usleep(100);
}

// The tasks are on different threads and take turns, so each run is the same and none really deadlocks.
static Status add(void *data, size_t index, G_GNUC_UNUSED int worker, G_GNUC_UNUSED Error *err) {
    Shared *shared = data;
    atomic_fetch_add_explicit(&shared->started, 1, memory_order_relaxed);
    wait_for(&shared->started, TASKS);
    wait_for(&shared->finished, (int)index);
    size_t first = g_str_equal(shared->fault, "none") ? 0 : index;
    g_mutex_lock(&shared->locks[first]);
    if (g_str_equal(shared->fault, "lock_order")) {
        g_mutex_lock(&shared->locks[1 - first]);
        g_mutex_unlock(&shared->locks[1 - first]);
    }
    shared->total++;
    g_mutex_unlock(&shared->locks[first]);
    atomic_fetch_add_explicit(&shared->finished, 1, memory_order_relaxed);
    wait_for(&shared->finished, TASKS);
    return SINTER_OK;
}

int main(int count, char **arguments) {
    if (count != 2)
        g_error("usage: %s none|wrong_lock|lock_order", arguments[0]);
    g_autoptr(Context) context = context_new((ContextOptions){.threads = TASKS});
    Shared shared = {arguments[1]};
    return context_parallel(context, TASKS, add, &shared, &(Error){0}) != SINTER_OK || shared.total != TASKS;
}
