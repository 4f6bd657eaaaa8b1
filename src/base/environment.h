// base/environment.h: the process's variables. Any thread may call.
#pragma once
#include <glib.h>

// NULL if it is unset or empty.
static inline const char *environment_get(const char *name) {
    const char *value = g_getenv(name);
    return value && value[0] ? value : NULL;
}
