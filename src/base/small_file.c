#include "base/small_file.h"

#include <errno.h>
#include <stdio.h>

Status small_file_read(Arena *arena, const char *path, size_t most_bytes, Str *out, Error *err) {
    uint8_t *bytes = ARENA_NEW(arena, uint8_t, most_bytes + 2);
    FILE *file = fopen(path, "rbe");
    *out = (Str){bytes, file ? fread(bytes, 1, most_bytes + 1, file) : 0};
    int code = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    return code ? FAIL(err, SINTER_IO, "cannot read %s: %s", path, g_strerror(code)) : SINTER_OK;
}
