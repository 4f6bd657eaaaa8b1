// Large blocks are mapped directly and kept for reuse, still counted, until the room is needed. A fresh
// page costs more to fault in than to fill, and malloc would either unmap each one or keep it uncounted.
#include "base/budget.h"

#include "base/budget_stretch.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { STEPS_PER_DOUBLING = 4, CLASS_COUNT = 64 * STEPS_PER_DOUBLING, CLASSES_SEARCHED = 5 };
enum { SMALLEST_STRETCHED_BYTES = 2 * 1024 * 1024 }; // a huge page

#ifdef SINTER_SANITIZED
#define SMALLEST_MAPPED_BYTES SIZE_MAX // the sanitizers only watch malloc
#else
#define SMALLEST_MAPPED_BYTES ((size_t)64 * 1024)
#endif

typedef struct Spare {
    struct Spare *next;
} Spare;

struct Budget {
    size_t limit_bytes;
    GMutex lock;
    size_t used_bytes, spare_bytes;
    Spare *spares[CLASS_COUNT];
};

static size_t class_bytes(unsigned size_class) {
    return (size_t)(STEPS_PER_DOUBLING + size_class % STEPS_PER_DOUBLING)
           << (size_class / STEPS_PER_DOUBLING);
}

// The smallest class that holds `size_bytes`.
static unsigned class_of(size_t size_bytes) {
    unsigned shift = 61 - (unsigned)__builtin_clzll(size_bytes - 1);
    return shift * STEPS_PER_DOUBLING + (unsigned)((size_bytes - 1) >> shift) + 1 - STEPS_PER_DOUBLING;
}

static void *pop_spare(Budget *budget, unsigned size_class) {
    Spare *spare = budget->spares[size_class];
    budget->spares[size_class] = spare->next;
    budget->spare_bytes -= class_bytes(size_class);
    return spare;
}

static void trim_spares(Budget *budget, size_t allowed_bytes) {
    for (unsigned c = CLASS_COUNT; c-- > 0 && budget->spare_bytes > allowed_bytes;)
        while (budget->spares[c] && budget->spare_bytes > allowed_bytes)
            munmap(pop_spare(budget, c), class_bytes(c));
}

Budget *budget_new(size_t limit_bytes) {
    Budget *budget = g_new0(Budget, 1);
    budget->limit_bytes = MIN(limit_bytes, (size_t)1 << 56);
    g_mutex_init(&budget->lock);
    return budget;
}

void budget_free(Budget *budget) {
    if (!budget)
        return;
    trim_spares(budget, 0);
    g_mutex_clear(&budget->lock);
    g_free(budget);
}

size_t budget_limit_bytes(const Budget *budget) {
    return budget->limit_bytes;
}

size_t budget_used_bytes(Budget *budget) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    return budget->used_bytes;
}

void budget_trim(Budget *budget, size_t kept_bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    trim_spares(budget, kept_bytes);
}

static MUST_USE Status reserve_locked(Budget *budget, size_t size_bytes, Error *err) {
    if (size_bytes > budget->limit_bytes - budget->used_bytes) {
        const double mb = 1024 * 1024;
        return FAIL(
            err, SINTER_NO_MEMORY,
            "needs %.1f MB more memory, and %.1f MB of the %.1f MB allowed is in use (raise --memory)",
            (double)size_bytes / mb, (double)budget->used_bytes / mb, (double)budget->limit_bytes / mb);
    }
    budget->used_bytes += size_bytes;
    trim_spares(budget, budget->limit_bytes - budget->used_bytes);
    return SINTER_OK;
}

Status budget_reserve(Budget *budget, size_t size_bytes, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    return reserve_locked(budget, size_bytes, err);
}

void budget_release(Budget *budget, size_t size_bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    g_assert(size_bytes <= budget->used_bytes);
    budget->used_bytes -= size_bytes;
}

// Reserves a whole class, and leaves a spare block of it in `*out` if there is one.
static MUST_USE Status reserve_class(Budget *budget, size_t *size_bytes, void **out, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    unsigned size_class = class_of(*size_bytes);
    for (unsigned c = size_class; c < size_class + CLASSES_SEARCHED && !*out; c++)
        if (budget->spares[c]) {
            *out = pop_spare(budget, c);
            size_class = c;
        }
    *size_bytes = class_bytes(size_class);
    return reserve_locked(budget, *size_bytes, err); // a spare always fits: it was counted already
}

Status budget_take(Budget *budget, size_t *size_bytes, void **out, Error *err) {
    *out = NULL;
    if (*size_bytes < SMALLEST_MAPPED_BYTES || *size_bytes > budget->limit_bytes) {
        TRY(budget_reserve(budget, *size_bytes, err));
        *out = malloc(*size_bytes);
    } else {
        TRY(reserve_class(budget, size_bytes, out, err));
        if (!*out) {
            void *block = mmap(NULL, *size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            *out = block == MAP_FAILED ? NULL : block;
        }
    }
    if (*out)
        return SINTER_OK;
    budget_release(budget, *size_bytes);
    return FAIL(err, SINTER_NO_MEMORY, "the system refused %zu bytes of memory (lower --memory)",
                *size_bytes);
}

// A spare block has its pages already, which saves more than copying into it costs.
static bool reserve_stretch(Budget *budget, unsigned size_class, size_t more_bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    for (unsigned c = size_class; c < size_class + CLASSES_SEARCHED; c++)
        if (budget->spares[c])
            return false;
    Error ignored;
    return reserve_locked(budget, more_bytes, &ignored) == SINTER_OK;
}

bool budget_stretch(Budget *budget, void **block, size_t *size_bytes, size_t wanted_bytes) {
    if (*size_bytes < MAX(SMALLEST_MAPPED_BYTES, SMALLEST_STRETCHED_BYTES) ||
        wanted_bytes > budget->limit_bytes)
        return false;
    unsigned size_class = class_of(wanted_bytes);
    size_t granted_bytes = class_bytes(size_class), more_bytes = granted_bytes - *size_bytes;
    if (!reserve_stretch(budget, size_class, more_bytes))
        return false;
    void *moved = mremap(*block, *size_bytes, granted_bytes, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
        budget_release(budget, more_bytes);
        return false;
    }
    madvise(moved, granted_bytes, MADV_HUGEPAGE); // what has grown this far is likely to be filled
    *block = moved;
    *size_bytes = granted_bytes;
    return true;
}

void budget_give_back(Budget *budget, void *block, size_t size_bytes) {
    if (size_bytes < SMALLEST_MAPPED_BYTES) {
        free(block);
        budget_release(budget, size_bytes);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&budget->lock);
    Spare **list = &budget->spares[class_of(size_bytes)], *spare = block;
    spare->next = *list;
    *list = spare;
    budget->used_bytes -= size_bytes;
    budget->spare_bytes += size_bytes;
}
