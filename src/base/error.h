// base/error.h: errors as values. An Error belongs to one thread at a time.
#pragma once
#include "sinter.h"

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))

typedef sinter_status Status;

typedef struct {
    char message[2048];
} Error;

__attribute__((cold)) void error_set(Error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Puts "context: " in front of the message.
__attribute__((cold)) void error_prefix(Error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Adds to the end of the message, as typed: the state things are left in, or the next step.
__attribute__((cold)) void error_append(Error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

// return FAIL(err, SINTER_CORRUPT, "page %d is empty", n);
#define FAIL(err, status, ...) (error_set((err), __VA_ARGS__), (Status)(status))

// Returns the status of `call` if it failed, with the optional context put in front of the message in
// the `err` that is in scope.
#define TRY(call, ...)                                                                                       \
    do {                                                                                                     \
        Status try_status_ = (call);                                                                         \
        if (__builtin_expect(try_status_ != SINTER_OK, 0)) {                                                 \
            __VA_OPT__(error_prefix(err, __VA_ARGS__);)                                                      \
            return try_status_;                                                                              \
        }                                                                                                    \
    } while (0)

// Returns SINTER_CORRUPT with the given message unless the input meets `condition`.
#define REQUIRE(condition, ...)                                                                              \
    do {                                                                                                     \
        if (__builtin_expect(!(condition), 0))                                                               \
            return FAIL(err, SINTER_CORRUPT, __VA_ARGS__);                                                   \
    } while (0)
