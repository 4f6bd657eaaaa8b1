// cli/render.h: a command's result, for people.
#pragma once
#include "cli/command_line.h"

void render_result(GString *out, Arena *arena, const CommandLine *line, const json_t *result);
