// catalog/rest/effects.h: what a commit asks of a REST catalog, and whether a table shows that it happened.
// Pure; any thread may call.
#pragma once
#include "format/metadata_apply.h"

// The commit's requirements, and whatever else of `base` it relies on that the protocol can assert. A server
// applies updates to its latest version, whichever the commit was made for.
json_t *commit_requirements(const Metadata *base, const Commit *commit);

// Whether `current` proves that the updates, made for `base`, were applied. False proves nothing.
bool updates_have_landed(const json_t *updates, const Metadata *base, const Metadata *current);
