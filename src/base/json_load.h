// base/json_load.h: Jansson's parser, for text that others wrote. A tree can take 80 times the memory of its
// text, so it is weighed before it is built. No state; any thread may call.
#pragma once

#include "base/json.h"

enum { JSON_MAX_TREE_MB = 256 };

// About what the tree would take. The text need not be JSON.
size_t json_tree_bytes(Str text);

// As json_loadb, and it refuses a tree of more than JSON_MAX_TREE_MB. `problem` may be NULL.
json_t *json_load_bounded(Str text, size_t flags, json_error_t *problem);

// What that refusal says.
extern const char JSON_TOO_LARGE[];
