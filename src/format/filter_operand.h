// format/filter_operand.h: what the names and literals of a condition mean under a schema. For
// filter_parse.c. Failures are SINTER_INVALID.
#pragma once
#include "format/filter_token.h"
#include "format/value_set.h"

// One side of a comparison, before it is known which side is the column.
typedef struct {
    Token token;      // its first, after any keyword
    Token keyword;    // DATE, TIMESTAMP, X and the like; TOKEN_END if there is none
    const char *text; // without quotes; the parts of a name are joined by dots
    size_t parts;
} Operand;

bool operand_may_be_column(const Operand *operand);
// A primitive column, in no list or map.
MUST_USE Status operand_column(const Operand *operand, const Schema *schema, const SchemaColumn **out,
                               Error *err);
// The values of `column` that equal the literal. If none does the span is empty, but in the right place.
MUST_USE Status operand_span(const Operand *operand, Arena *arena, const SchemaColumn *column, Span *out,
                             Error *err);
// The values of `column` that are LIKE the literal.
MUST_USE Status operand_pattern(const Operand *operand, Arena *arena, const SchemaColumn *column, Span *out,
                                Error *err);
