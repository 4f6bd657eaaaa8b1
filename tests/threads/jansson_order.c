// What ThreadSanitizer must know of Jansson's reference counts, which are atomic.
#include <jansson.h>
#include <sanitizer/tsan_interface.h>

__typeof__(json_delete) __real_json_delete;

// json_decref only releases, so nothing says that the last holder comes after the others.
void __wrap_json_delete(json_t *json) {
    __tsan_acquire((void *)&json->refcount);
    __real_json_delete(json);
}

// Both begin with a plain read of the count, to tell true, false and null, whose counts never change.
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
    return "race_top:json_incref\nrace_top:json_decref\n";
}
