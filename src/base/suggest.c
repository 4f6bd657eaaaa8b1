#include "base/suggest.h"

#include <string.h>

enum { LONGEST_NAME = 128, SHORTEST_PREFIX = 3 };

static bool same_letter(char a, char b) {
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

// Optimal string alignment distance, keeping only the last three rows.
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    size_t rows[3][LONGEST_NAME + 1] = {0};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            size_t shifted = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, shifted);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void suggest_consider(Suggestion *suggestion, const char *candidate) {
    size_t typed_size = strlen(suggestion->typed), size = strlen(candidate);
    if (typed_size > LONGEST_NAME || size > LONGEST_NAME)
        return;
    size_t allowed = MAX(typed_size, size) / 3;
    allowed = CLAMP(allowed, 1, 4);
    size_t distance = edit_distance(suggestion->typed, typed_size, candidate, size);
    bool is_prefix =
        typed_size >= SHORTEST_PREFIX && g_ascii_strncasecmp(suggestion->typed, candidate, typed_size) == 0;
    bool is_near = distance <= allowed && distance < MAX(typed_size, size);
    if ((is_near || is_prefix) && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

const char *suggest(const char *typed, const char *const *candidates, size_t count) {
    Suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        suggest_consider(&suggestion, candidates[i]);
    return suggestion.nearest;
}

bool suggest_append(const Suggestion *suggestion, Error *err) {
    if (suggestion->nearest)
        error_append(err, ". Did you mean '%s'?", suggestion->nearest);
    return suggestion->nearest != NULL;
}
