// base/loader.h: shared libraries that are loaded when first needed, and then stay. Any thread may call.
#pragma once
#include "base/error.h"

typedef struct {
    const char *name;
    size_t offset; // of its pointer in the table of functions
} LoadedSymbol;

// For a table whose members are named after the library's functions.
#define LOADED_FUNCTION(name) __typeof__(name) *name // NOLINT(bugprone-macro-parentheses)
#define LOADED_MEMBER(name) LOADED_FUNCTION(name);
#define LOADED_SYMBOL(Table, name)                                                                           \
    { #name, offsetof(Table, name) }

typedef struct {
    const char *const *files; // tried in order; ends with NULL
    const char *package;      // of Debian and Ubuntu, for the message
    const LoadedSymbol *symbols;
    size_t symbol_count;
} LoadedLibrary;

// Names a folder with copies of libraries, for those that the system lacks. Before any is loaded.
void loader_offer_spares(const char *folder);
// Fills in `functions`. A missing library or symbol is SINTER_UNSUPPORTED, naming what installs it.
MUST_USE Status loader_open(const LoadedLibrary *library, void *functions, Error *err);
