// base/budget.h: the `--memory` limit, and the allocator that keeps to it. Any thread may call.
#pragma once
#include "base/error.h"

typedef struct Budget Budget;

Budget *budget_new(size_t limit_bytes);
void budget_free(Budget *budget); // everything taken from it must have been given back
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Budget, budget_free)

size_t budget_limit_bytes(const Budget *budget);
size_t budget_used_bytes(Budget *budget);
// Gives the system all but this much of what is kept for reuse.
void budget_trim(Budget *budget, size_t kept_bytes);

// Accounts for memory that lives elsewhere, such as in an arena. SINTER_NO_MEMORY if it does not fit.
MUST_USE Status budget_reserve(Budget *budget, size_t size_bytes, Error *err);
void budget_release(Budget *budget, size_t size_bytes);

// At least `*size_bytes` of uninitialised memory; `*size_bytes` becomes what was granted, which
// budget_give_back must be told. SINTER_NO_MEMORY if it does not fit.
MUST_USE Status budget_take(Budget *budget, size_t *size_bytes, void **out, Error *err);
void budget_give_back(Budget *budget, void *block, size_t size_bytes);
