// simulation/seams.h: the linker sends the product's calls of a function to the simulation's stand-in for it.
// cmake/simulation.cmake finds their names by this macro.
#pragma once
#include <stdint.h>

#define STAND_IN(type, name, ...)                                                                            \
    __typeof__(name) __real_##name, __wrap_##name;                                                           \
    type __wrap_##name(__VA_ARGS__)

#define REAL(name) __real_##name

// Lets a process that only polls sleep longer each time, as a busy machine might make it. Any call to the
// store or the catalog ends that.
int64_t seams_stretch_sleep_ms(int64_t duration_ms);
