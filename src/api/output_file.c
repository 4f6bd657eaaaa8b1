#include "api/output_file.h"

#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct OutputFile {
    char *path;
    char *target, *draft; // the draft is renamed to the target; both are NULL when writing in place
    int descriptor;
    Upload *upload;
};

static MUST_USE Status failure(const OutputFile *file, Error *err) {
    return FAIL(err, SINTER_IO, "writing %s: %s", file->path, g_strerror(errno));
}

// `existing` is the file to be replaced, or NULL. A link to it stays a link, and it keeps its permissions.
static MUST_USE Status open_draft(OutputFile *file, const struct stat *existing, Error *err) {
    if (existing && access(file->path, W_OK) != 0)
        return failure(file, err);
    g_autofree char *resolved = existing ? realpath(file->path, NULL) : NULL;
    file->target = g_strdup(resolved ? resolved : file->path);
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *draft = g_build_filename(folder, ".sinter-XXXXXX", NULL);
    file->descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, existing ? 0600 : 0666);
    if (file->descriptor < 0)
        return failure(file, err);
    file->draft = g_steal_pointer(&draft);
    if (existing) // some file systems have no permissions, and the draft's are the stricter
        (void)fchmod(file->descriptor, existing->st_mode & 0777);
    return SINTER_OK;
}

// Names such as /dev/stdout stand for a descriptor, even if that leads to a regular file.
static bool names_descriptor(const char *path) {
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/");
}

static MUST_USE Status open_descriptor(OutputFile *file, Error *err) {
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    if (!exists || (S_ISREG(status.st_mode) && !names_descriptor(file->path)))
        return open_draft(file, exists ? &status : NULL, err);
    file->descriptor = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return file->descriptor < 0 ? failure(file, err) : SINTER_OK;
}

Status output_file_open(const char *path, OutputFile **out, Error *err) {
    OutputFile *file = g_new(OutputFile, 1);
    *file = (OutputFile){.path = g_strdup(path), .descriptor = -1};
    Status status = open_descriptor(file, err);
    if (status != SINTER_OK) {
        output_file_free(file);
        return status;
    }
    file->upload = upload_to_descriptor(file->descriptor, file->path);
    *out = file;
    return SINTER_OK;
}

Status output_file_write(OutputFile *file, Str bytes, Error *err) {
    return upload_append(file->upload, &bytes, 1, err);
}

Status output_file_finish(OutputFile *file, Error *err) {
    TRY(upload_finish(file->upload, err));
    if (file->draft && (fsync(file->descriptor) != 0 || rename(file->draft, file->target) != 0))
        return failure(file, err);
    g_clear_pointer(&file->draft, g_free);
    return SINTER_OK;
}

void output_file_free(OutputFile *file) {
    if (!file)
        return;
    if (file->upload)
        upload_free(file->upload);
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->draft)
        unlink(file->draft);
    g_free(file->path);
    g_free(file->target);
    g_free(file->draft);
    g_free(file);
}
