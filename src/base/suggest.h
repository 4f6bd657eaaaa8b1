// base/suggest.h: finds the name that a mistyped one was probably meant to be. Any thread may call.
//     Suggestion suggestion = {.typed = name};
//     for (...) suggest_consider(&suggestion, candidate);
//     suggest_append(&suggestion, err);
#pragma once
#include "base/error.h"

typedef struct {
    const char *typed;
    const char *nearest; // borrowed from the candidates; NULL while none is near enough
    size_t distance;
} Suggestion;

// Letter case is ignored, and swapping two neighbours counts as one slip. The first of equals wins.
void suggest_consider(Suggestion *suggestion, const char *candidate);
// The nearest of `candidates`, or NULL.
const char *suggest(const char *typed, const char *const *candidates, size_t count);
// Adds ". Did you mean 'name'?" to the message if there is a near name, and says whether it did.
bool suggest_append(const Suggestion *suggestion, Error *err);
