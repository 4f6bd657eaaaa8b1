// base/thread_pool.h: GLib's pool of threads, made to do without those that the system refuses. Any thread
// may push.
#pragma once
#include <glib.h>

typedef struct ThreadPool ThreadPool;

// `run` is given each task and `user`. A `most_threads` of -1 sets no limit.
ThreadPool *thread_pool_new(GFunc run, void *user, int most_threads);
// If no thread can be started, the caller runs the task itself, so it must hold no lock that the task takes.
void thread_pool_push(ThreadPool *pool, void *task);
// Returns when every task has run.
void thread_pool_free(ThreadPool *pool);
