#include "base/machine.h"

#include <glib.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>

// The number in a control file, divided by the second number if it has one. 0 if absent or unlimited.
static double read_limit(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename("/sys/fs/cgroup", folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    char *rest = NULL;
    double limit = g_ascii_strtod(text, &rest), period = g_ascii_strtod(rest, NULL);
    return limit <= 0 ? 0 : period > 0 ? limit / period : limit;
}

// The tightest limit on the way from this process's version 2 cgroup to the root, or `most`.
static double tightest_limit(const char *name, double most) {
    g_autofree char *groups = NULL;
    char *line =
        g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL) ? strstr(groups, "0::/") : NULL;
    if (!line)
        return most;
    char *folder = line + strlen("0::");
    for (char *end = folder + strcspn(folder, "\n"); end; end = strrchr(folder, '/')) {
        *end = '\0';
        double limit = read_limit(folder, name);
        most = limit > 0 ? MIN(most, limit) : most;
    }
    return most;
}

int machine_cpus(void) {
    cpu_set_t allowed;
    double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (double)CPU_COUNT(&allowed)
                                                                      : (double)g_get_num_processors();
    double quota_us = read_limit("cpu", "cpu.cfs_quota_us");
    double period_us = quota_us > 0 ? read_limit("cpu", "cpu.cfs_period_us") : 0;
    if (period_us > 0)
        cpus = MIN(cpus, quota_us / period_us);
    int whole = (int)(tightest_limit("cpu.max", cpus) + 0.99);
    return MAX(whole, 1);
}

size_t machine_default_memory_bytes(void) {
    double most = 2.0 * (1 << 30), version_1 = read_limit("memory", "memory.limit_in_bytes");
    return (size_t)(tightest_limit("memory.max", version_1 > 0 ? MIN(most, version_1) : most) / 2);
}

static void *find_avx2(void *yes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        g_strcmp0(g_getenv("SINTER_SIMD"), "off") != 0)
        return yes;
#endif
    (void)yes;
    return NULL;
}

bool machine_has_avx2(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_avx2, &once);
}
