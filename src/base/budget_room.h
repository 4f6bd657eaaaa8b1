// base/budget_room.h: a test of the budget, for memory that is needed briefly and that another allocator
// gives. Any thread may call.
#pragma once

#include "base/budget.h"

// SINTER_NO_MEMORY if this much would not fit now. Nothing stays reserved.
static inline MUST_USE Status budget_check_room(Budget *budget, size_t size_bytes, Error *err) {
    TRY(budget_reserve(budget, size_bytes, err));
    budget_release(budget, size_bytes);
    return SINTER_OK;
}
