// When GLib cannot start a thread it keeps the task for one that may never come, and there is no taking it
// back. So the tasks wait in a queue of ours, and GLib is only asked to have a thread look there.
#include "base/thread_pool.h"

#include <stdbool.h>

struct ThreadPool {
    GFunc run;
    void *user;
    GAsyncQueue *tasks;
    GThreadPool *threads;
};

static bool run_oldest(ThreadPool *pool) {
    void *task = g_async_queue_try_pop(pool->tasks);
    if (task)
        pool->run(task, pool->user);
    return task != NULL;
}

static void on_turn(void *pool, G_GNUC_UNUSED void *unused) {
    run_oldest(pool);
}

ThreadPool *thread_pool_new(GFunc run, void *user, int most_threads) {
    ThreadPool *pool = g_new(ThreadPool, 1);
    *pool = (ThreadPool){run, user, g_async_queue_new(),
                         g_thread_pool_new(on_turn, NULL, most_threads, FALSE, NULL)};
    return pool;
}

void thread_pool_push(ThreadPool *pool, void *task) {
    g_async_queue_push(pool->tasks, task);
    if (!g_thread_pool_push(pool->threads, pool, NULL) && g_async_queue_remove(pool->tasks, task))
        pool->run(task, pool->user);
}

void thread_pool_free(ThreadPool *pool) {
    g_thread_pool_free(pool->threads, TRUE, TRUE);
    while (run_oldest(pool))
        continue;
    g_async_queue_unref(pool->tasks);
    g_free(pool);
}
