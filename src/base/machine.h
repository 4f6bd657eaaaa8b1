// base/machine.h: how much of the machine this process may use. Any thread may call.
#pragma once
#include <stddef.h>

// The CPUs in the affinity mask, or the cgroup's quota rounded up if that is less.
int machine_cpus(void);
// 1GB, or half the cgroup's limit if that is less: the page cache is charged to the cgroup too.
size_t machine_default_memory_bytes(void);
