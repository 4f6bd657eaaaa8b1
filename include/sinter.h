// libsinter: maintenance of Apache Iceberg tables.
#ifndef SINTER_H
#define SINTER_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SINTER_OK = 0,
    SINTER_INVALID = 1,         // the request is wrong: an unknown parameter, a malformed value
    SINTER_NOT_FOUND = 2,       // a table, file, snapshot or branch does not exist
    SINTER_EXISTS = 3,          // what was to be created is already there
    SINTER_CORRUPT = 4,         // a file is not what its format says
    SINTER_UNSUPPORTED = 5,     // valid, but Sinter cannot handle it correctly
    SINTER_IO = 6,              // the store or the catalog failed
    SINTER_NO_MEMORY = 7,       // the work does not fit in the memory budget
    SINTER_CANCELLED = 8,       // cancelled, or out of time
    SINTER_CONFLICT = 9,        // the commit did not happen
    SINTER_COMMIT_UNKNOWN = 10, // the commit may have happened
    SINTER_MISMATCH = 11,       // what was written is not what was read; nothing was committed
} sinter_status;

#ifdef __cplusplus
}
#endif
#endif
