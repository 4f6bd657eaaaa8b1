// cli/render_fields.h: shows any result to people, going by its description. Everything is escaped for the
// terminal.
#pragma once
#include "api/operation.h"

// A value as people read it; "" for null.
const char *render_value(Arena *arena, ResultType type, const json_t *value);
// The first `limit` objects of a list as aligned columns. A column with nothing in it is left out.
void render_list(GString *out, const ResultField *fields, const json_t *list, size_t limit);
// A line for each simple field, and then its lists and maps.
void render_object(GString *out, Arena *arena, const ResultField *fields, const json_t *object);
