#include "base/error.h"

#include <stdarg.h>
#include <string.h>

void error_set(Error *err, const char *format, ...) {
    Error fresh; // an argument may be the old message
    va_list args;
    va_start(args, format);
    g_vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    g_strlcpy(err->message, fresh.message, sizeof err->message);
}

void error_prefix(Error *err, const char *format, ...) {
    char context[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    g_vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(err, "%s: %s", context, err->message);
}

void error_append(Error *err, const char *format, ...) {
    size_t used = strlen(err->message);
    if (format[0] == '.' && g_str_has_suffix(err->message, "?")) // which has ended the sentence
        format++;
    va_list args;
    va_start(args, format);
    g_vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}
