// store/spill_store.h: a store for files that only this process will read, all kept in one spill file. It
// takes one upload at a time, and can only write and read.
#pragma once
#include "store/store.h"

MUST_USE Status spill_store_new(Context *context, Store **out, Error *err);
