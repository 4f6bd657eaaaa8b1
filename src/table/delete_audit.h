// table/delete_audit.h: oddities of other writers' metadata under which a rewrite would change which rows
// are deleted. The table's thread only.
#pragma once
#include "table/files.h"

// New data files take the snapshot's sequence number, and new deletes the table's next. SINTER_CORRUPT unless
// the first is beyond the reach of every equality delete, and the second reaches every data file.
MUST_USE Status audit_sequence_numbers(const LiveFiles *live, Error *err);

// Adds to `out`, a set of addresses, the data files that a delete file names from another partition. A
// filtered listing may lack those deletes, so the manifests are read again.
MUST_USE Status audit_stray_deletes(Table *table, const LiveFiles *live, GHashTable *out, Error *err);
