#include "base/loader.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

static char *spares;

void loader_offer_spares(const char *folder) {
    g_free(spares);
    spares = g_strdup(folder);
}

static void *open_first(const char *prefix, const char *const *files) {
    void *handle = NULL;
    for (; *files && !handle; files++) {
        g_autofree char *file = g_build_filename(prefix, *files, NULL);
        handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    }
    return handle;
}

Status loader_open(const LoadedLibrary *library, void *functions, Error *err) {
    // The system's come first: they get its security updates, and know where its settings are.
    void *handle = open_first("", library->files);
    if (!handle && spares)
        handle = open_first(spares, library->files);
    if (!handle)
        return FAIL(err, SINTER_UNSUPPORTED, "%s cannot be loaded. Install it with: apt-get install %s",
                    library->files[0], library->package);
    for (size_t i = 0; i < library->symbol_count; i++) {
        void *address = dlsym(handle, library->symbols[i].name);
        if (!address)
            return FAIL(err, SINTER_UNSUPPORTED, "%s has no %s. Upgrade it with: apt-get install %s",
                        library->files[0], library->symbols[i].name, library->package);
        memcpy((char *)functions + library->symbols[i].offset, &address, sizeof address);
    }
    return SINTER_OK;
}
