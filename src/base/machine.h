// base/machine.h: how much of the machine this process may use. Any thread may call.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#else
#define WITH_AVX2
#endif

// Whether functions marked WITH_AVX2 may be called. False if SINTER_SIMD is "off".
bool machine_has_avx2(void);

// The CPUs in the affinity mask, or the cgroup's quota rounded up if that is less.
int machine_cpus(void);
// 1GB, or half the cgroup's limit if that is less: the page cache is charged to the cgroup too.
size_t machine_default_memory_bytes(void);
