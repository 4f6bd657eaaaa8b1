// store/store.h: where files live. Locations are spelled as table metadata spells them; the store applies
// `--map-path`. Any thread may call; one Upload belongs to one thread at a time.
// Messages say what went wrong ("No space left on device") and name the location.
#pragma once
#include "base/context.h"

typedef struct Store Store;
typedef struct Upload Upload;

typedef enum {
    READ_RANGE, // exactly `length_bytes` from `offset_bytes`; a shorter file is SINTER_CORRUPT
    READ_WHOLE, // the whole file
    // The whole file if it has at most `whole_limit_bytes`, otherwise its last `length_bytes`
    READ_WHOLE_OR_TAIL,
} ReadKind;

typedef struct {
    const char *location;
    ReadKind kind;
    int64_t offset_bytes, length_bytes, whole_limit_bytes;
    int64_t expected_size_bytes; // what metadata says, or 0: a hint, and sometimes wrong
    Buffer *into;                // its contents are replaced
    int64_t file_size_bytes;     // set by the store, except for READ_RANGE
} ReadRequest;

// Fails as the first failed request does. A missing file is SINTER_NOT_FOUND.
MUST_USE Status store_read(Store *store, ReadRequest *requests, size_t count, Error *err);

// Starts a new file, making its folders; SINTER_EXISTS rather than replace one.
MUST_USE Status store_begin_upload(Store *store, const char *location, Upload **out, Error *err);
MUST_USE Status upload_append(Upload *upload, const Str *parts, size_t count, Error *err);
// The file can be read when this returns, and is durable once store_flush has returned.
MUST_USE Status upload_finish(Upload *upload, Error *err);
void upload_free(Upload *upload); // removes the file unless it was finished
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_free)

// Waits until every finished upload, and its name, would survive a power cut.
MUST_USE Status store_flush(Store *store, Error *err);
