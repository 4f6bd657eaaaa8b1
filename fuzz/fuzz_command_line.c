// The input's lines, as the program's arguments, are accepted or refused with a message. Nothing is run.
#include "cli/command_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    g_auto(GStrv) arguments =
        g_strsplit(arena_printf(arena, "sinter\n%s", arena_text(arena, (Str){data, size})), "\n", -1);
    CommandLine line;
    Error err = {""};
    if (command_line_parse(arena, arguments, &line, &err) != SINTER_OK)
        g_assert_true(*err.message);
    else if (line.operation && !line.help && !line.version)
        g_assert_nonnull(arena_defer(arena, json_dumps(line.parameters, 0), free));
    return 0;
}
