// catalog/refusal.h: whether a refused commit is known not to have landed. A gateway, or libcurl on a stale
// connection, may send it twice and pass on the refusal of the second. Pure; any thread may call.
#pragma once
#include "format/metadata_apply.h"

// Returns `refusal`, or SINTER_COMMIT_UNKNOWN if `current`, loaded after it, may hold files of the commit
// that made `updates` for `base`. A missing snapshot alone proves nothing: it may have expired since.
MUST_USE Status refusal_confirm(Status refusal, const json_t *updates, const Metadata *base,
                                const Metadata *current, Error *err);
