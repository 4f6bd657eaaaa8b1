// Tells ThreadSanitizer of the order that GLib gives to threads, which it cannot see for itself: GLib's locks
// are futexes, and its atomics are not instrumented. The linker sends each call here, GLib's own included, so
// its pools and queues need nothing more.
#include <glib.h>
#include <sanitizer/tsan_interface.h>

static void note_lock(GMutex *mutex, unsigned flags) {
    __tsan_mutex_pre_lock(mutex, flags);
    __tsan_mutex_post_lock(mutex, flags, 0);
}

static void note_unlock(GMutex *mutex) {
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

__typeof__(g_mutex_lock) __real_g_mutex_lock, __real_g_mutex_unlock, __real_g_mutex_clear;
__typeof__(g_mutex_trylock) __real_g_mutex_trylock;
__typeof__(g_cond_wait) __real_g_cond_wait;
__typeof__(g_cond_wait_until) __real_g_cond_wait_until;
__typeof__(g_atomic_ref_count_dec) __real_g_atomic_ref_count_dec;
__typeof__(g_once_impl) __real_g_once_impl;
__typeof__(g_once_init_leave) __real_g_once_init_leave;

void __wrap_g_mutex_lock(GMutex *mutex) {
    __real_g_mutex_lock(mutex);
    note_lock(mutex, 0);
}

gboolean __wrap_g_mutex_trylock(GMutex *mutex) {
    if (!__real_g_mutex_trylock(mutex))
        return FALSE;
    note_lock(mutex, __tsan_mutex_try_lock);
    return TRUE;
}

void __wrap_g_mutex_unlock(GMutex *mutex) {
    note_unlock(mutex);
    __real_g_mutex_unlock(mutex);
}

void __wrap_g_mutex_clear(GMutex *mutex) {
    __tsan_mutex_destroy(mutex, 0);
    __real_g_mutex_clear(mutex);
}

void __wrap_g_cond_wait(GCond *condition, GMutex *mutex) {
    note_unlock(mutex);
    __real_g_cond_wait(condition, mutex);
    note_lock(mutex, 0);
}

gboolean __wrap_g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 end_us) {
    note_unlock(mutex);
    gboolean was_woken = __real_g_cond_wait_until(condition, mutex, end_us);
    note_lock(mutex, 0);
    return was_woken;
}

// Only the last holder, who frees the thing, comes after the others.
gboolean __wrap_g_atomic_ref_count_dec(gatomicrefcount *count) {
    __tsan_release((void *)count);
    if (!__real_g_atomic_ref_count_dec(count))
        return FALSE;
    __tsan_acquire((void *)count);
    return TRUE;
}

typedef struct {
    GOnce *once;
    GThreadFunc make;
    void *argument;
} OnceCall;

// g_once() reads the status with an atomic load, which is instrumented, and then the result.
static void *make_once(void *data) {
    const OnceCall *call = data;
    void *made = call->make(call->argument);
    __tsan_release((void *)&call->once->status);
    return made;
}

void *__wrap_g_once_impl(GOnce *once, GThreadFunc make, void *argument) {
    return __real_g_once_impl(once, make_once, &(OnceCall){once, make, argument});
}

void __wrap_g_once_init_leave(volatile void *location, gsize result) {
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, result);
}
