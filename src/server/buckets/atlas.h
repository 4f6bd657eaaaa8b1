// server/buckets/atlas.h: a set of folders that tells at once whether another is clear of them all. It keeps
// only hashes, so it may see an overlap where there is none. One thread at a time.
#pragma once
#include "base/base.h"

typedef struct Atlas Atlas;

Atlas *atlas_new(Arena *arena);
void atlas_empty(Atlas *atlas);

// Each path ends with a slash.
void atlas_add(Atlas *atlas, const char *path);
bool atlas_may_overlap(const Atlas *atlas, const char *path);
