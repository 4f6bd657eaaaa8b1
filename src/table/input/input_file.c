#include "table/input/input_file.h"

#include "store/location.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PART_BYTES = 256 * 1024, REMOTE_PART_BYTES = 32 * 1024 * 1024, POLL_MS = 100, MOST_LAYERS = 2 };
// What is unpacked goes to disk, where no budget counts it. One layer of gzip cannot reach this ratio.
enum { ANY_RATIO_MB = 256, MOST_RATIO = 2000 };

Status input_file_new(Context *context, InputFile **out, Error *err) {
    Spill *spill;
    TRY(spill_new(context, &spill, err));
    *out = g_new(InputFile, 1);
    **out = (InputFile){context, spill_descriptor(spill), 0, spill};
    return SINTER_OK;
}

void input_file_free(InputFile *file) {
    if (file && file->spill)
        spill_free(file->spill);
    else if (file)
        close(file->descriptor);
    g_free(file);
}

Status input_file_append(InputFile *file, Str bytes, Error *err) {
    TRY(context_check(file->context, err));
    file->size_bytes += (int64_t)bytes.size;
    return spill_append(file->spill, bytes, err);
}

void input_file_swap(InputFile *file, InputFile *with) {
    InputFile old = *file;
    *file = *with;
    *with = old;
}

Status input_file_read(const InputFile *file, int64_t offset_bytes, size_t size_bytes, void *to, Error *err) {
    TRY(context_check(file->context, err));
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count =
            pread(file->descriptor, (uint8_t *)to + done, size_bytes - done, offset_bytes + (off_t)done);
        if (count < 0 && errno != EINTR)
            return FAIL(err, SINTER_IO, "%s", g_strerror(errno));
        REQUIRE(count != 0, "the file is cut short");
        done += (size_t)MAX(count, 0);
    }
    return SINTER_OK;
}

const char *input_file_path(const InputFile *file, Arena *arena) {
    return arena_printf(arena, "/dev/fd/%d", file->descriptor);
}

Status input_window_advance(InputWindow *window, Error *err) {
    Str rest = input_window_rest(window);
    if (rest.size)
        memmove(window->bytes.data, rest.data, rest.size);
    window->bytes.size = rest.size;
    window->taken = 0;
    size_t size =
        MIN(MAX(rest.size, PART_BYTES / 2), (size_t)(window->file->size_bytes - window->end_offset_bytes));
    TRY(buffer_reserve(&window->bytes, size, err));
    TRY(input_file_read(window->file, window->end_offset_bytes, size, buffer_end(&window->bytes), err));
    window->bytes.size += size;
    window->end_offset_bytes += (int64_t)size;
    return SINTER_OK;
}

// ---- Sources

static MUST_USE Status copy_pipe(int descriptor, InputFile *to, Error *err) {
    g_auto(Buffer) part = {.budget = to->context->budget};
    TRY(buffer_reset(&part, PART_BYTES, err));
    for (;;) {
        TRY(context_check(to->context, err));
        if (poll(&(struct pollfd){descriptor, POLLIN}, 1, POLL_MS) <= 0)
            continue;
        ssize_t count = read(descriptor, part.data, part.size);
        if (count == 0)
            return SINTER_OK;
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return FAIL(err, SINTER_IO, "%s", g_strerror(errno));
        TRY(input_file_append(to, (Str){part.data, (size_t)MAX(count, 0)}, err));
    }
}

static MUST_USE Status copy_object(Store *store, const char *location, InputFile *to, Error *err) {
    StoreFile object = {location};
    TRY(store_stat(store, &object, 1, err));
    if (object.size_bytes < 0)
        return FAIL(err, SINTER_NOT_FOUND, "there is no such object");
    g_auto(Buffer) part = {.budget = to->context->budget};
    int64_t part_bytes = (int64_t)MIN(REMOTE_PART_BYTES, budget_limit_bytes(part.budget) / 8);
    while (to->size_bytes < object.size_bytes) {
        ReadRequest request = {location, READ_RANGE, to->size_bytes,
                               MIN(part_bytes, object.size_bytes - to->size_bytes), .into = &part};
        TRY(store_read(store, &request, 1, err));
        TRY(input_file_append(to, buffer_str(&part), err));
    }
    return SINTER_OK;
}

static MUST_USE Status open_local(Context *context, const char *path, InputFile **out, Error *err) {
    // Opening a named pipe would otherwise wait for its writer, deaf to cancellation.
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL(err, errno == ENOENT ? SINTER_NOT_FOUND : SINTER_IO, "%s", g_strerror(errno));
    g_autoptr(InputFile) file = g_new(InputFile, 1);
    *file = (InputFile){context, descriptor};
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return FAIL(err, SINTER_IO, "%s", g_strerror(errno));
    if (S_ISDIR(facts.st_mode))
        return FAIL(err, SINTER_INVALID, "it is a folder. Name the files in it, as in FOLDER/*.csv");
    if (!S_ISREG(facts.st_mode)) {
        TRY(input_file_new(context, out, err));
        return copy_pipe(descriptor, *out, err);
    }
    file->size_bytes = facts.st_size;
    *out = g_steal_pointer(&file);
    return SINTER_OK;
}

// `*out` may be set even if it fails.
static MUST_USE Status open_raw(Context *context, Store *store, const char *location, InputFile **out,
                                Error *err) {
    if (strcmp(location, "-") == 0) {
        if (isatty(STDIN_FILENO))
            return FAIL(err, SINTER_INVALID, "it is a terminal. Pipe the rows in, or name a file");
        TRY(input_file_new(context, out, err));
        return copy_pipe(STDIN_FILENO, *out, err);
    }
    const char *path = strstr(location, ":/") ? location_local_path(location) : location;
    if (path)
        return open_local(context, path, out, err);
    if (!store)
        return FAIL(err, SINTER_UNSUPPORTED, "only local files can be read here");
    TRY(input_file_new(context, out, err));
    return copy_object(store, location, *out, err);
}

// ---- Filters

// Takes from the front of `in`, and adds to `out` within its capacity. `*is_whole`: the input may end here.
typedef Status (*Filter)(void *state, Str *in, Buffer *out, bool *is_whole, Error *err);

static MUST_USE Status apply(InputFile *file, Filter filter, void *state, int64_t most_bytes, Error *err) {
    g_autoptr(InputFile) result = NULL;
    TRY(input_file_new(file->context, &result, err));
    g_auto(InputWindow) window = input_window_of(file);
    g_auto(Buffer) part = {.budget = file->context->budget};
    Buffer *out = &part;
    TRY(buffer_reserve(out, PART_BYTES, err));
    TRY(input_window_advance(&window, err));
    bool is_whole = true;
    for (;;) {
        Str in = input_window_rest(&window);
        size_t offered = in.size;
        out->size = 0;
        if (offered || !is_whole)
            TRY(filter(state, &in, out, &is_whole, err));
        window.taken += offered - in.size;
        TRY(input_file_append(result, buffer_str(out), err));
        if (result->size_bytes > most_bytes)
            return FAIL(
                err, SINTER_UNSUPPORTED,
                "it expands to more than %d MB and %d times its size. If that is meant, unpack it first",
                ANY_RATIO_MB, MOST_RATIO);
        if (out->size || in.size < offered)
            continue;
        if (input_window_is_last(&window))
            break;
        TRY(input_window_advance(&window, err));
    }
    REQUIRE(is_whole && !input_window_rest(&window).size, "the file is cut short");
    input_file_swap(file, result);
    return SINTER_OK;
}

static Status filter_gzip(void *state, Str *in, Buffer *out, bool *is_whole, Error *err) {
    z_stream *stream = state;
    stream->next_in = in->data;
    stream->avail_in = (uInt)in->size;
    stream->next_out = out->data;
    stream->avail_out = PART_BYTES;
    int code = inflate(stream, Z_NO_FLUSH);
    REQUIRE(code == Z_OK || code == Z_STREAM_END || code == Z_BUF_ERROR, "its gzip data is damaged: %s",
            stream->msg ? stream->msg : zError(code));
    *in = (Str){stream->next_in, stream->avail_in};
    out->size = PART_BYTES - stream->avail_out;
    *is_whole = code == Z_STREAM_END;
    if (*is_whole) // another member may follow
        inflateReset(stream);
    return SINTER_OK;
}

static Status filter_zstd(void *state, Str *in, Buffer *out, bool *is_whole, Error *err) {
    ZSTD_inBuffer from = {in->data, in->size};
    ZSTD_outBuffer to = {out->data, PART_BYTES};
    size_t code = ZSTD_decompressStream(state, &to, &from);
    if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge)
        return FAIL(err, SINTER_NO_MEMORY, "its zstd window is over half of the memory. Raise --memory");
    REQUIRE(!ZSTD_isError(code), "its zstd data is damaged: %s", ZSTD_getErrorName(code));
    *in = (Str){in->data + from.pos, in->size - from.pos};
    out->size = to.pos;
    *is_whole = code == 0;
    return SINTER_OK;
}

static Status filter_text(void *state, Str *in, Buffer *out, bool *is_whole, Error *err) {
    char *from = (char *)in->data, *to = (char *)out->data;
    gsize left = in->size, room = PART_BYTES;
    bool failed = g_iconv(state, &from, &left, &to, &room) == (gsize)-1 && errno == EILSEQ;
    REQUIRE(!failed, "it has bytes that this encoding lacks. Name the right one with --encoding");
    *in = (Str){(const uint8_t *)from, left};
    out->size = PART_BYTES - room;
    *is_whole = true;
    return SINTER_OK;
}

static MUST_USE Status take_off_gzip(InputFile *file, int64_t most_bytes, Error *err) {
    z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        return FAIL(err, SINTER_NO_MEMORY, "zlib cannot start");
    Status status = apply(file, filter_gzip, &stream, most_bytes, err);
    inflateEnd(&stream);
    return status;
}

static MUST_USE Status take_off_zstd(InputFile *file, int64_t most_bytes, Error *err) {
    ZSTD_DCtx *state = ZSTD_createDCtx();
    if (!state)
        return FAIL(err, SINTER_NO_MEMORY, "zstd cannot start");
    int window_log = (int)g_bit_storage(budget_limit_bytes(file->context->budget) / 2) - 1;
    ZSTD_DCtx_setParameter(state, ZSTD_d_windowLogMax, MIN(window_log, 31));
    Status status = apply(file, filter_zstd, state, most_bytes, err);
    ZSTD_freeDCtx(state);
    return status;
}

// Some encodings hold a letter back in case an accent follows it.
static MUST_USE Status append_held_text(InputFile *file, GIConv state, Error *err) {
    char text[32], *to = text;
    g_iconv(state, NULL, NULL, &to, &(gsize){sizeof text});
    return input_file_append(file, (Str){(const uint8_t *)text, (size_t)(to - text)}, err);
}

Status input_file_to_utf8(InputFile *file, const char *encoding, Error *err) {
    // A suffix such as //IGNORE would have characters dropped.
    GIConv state = g_iconv_open("UTF-8", strchr(encoding, '/') || !*encoding ? "?" : encoding);
    if ((intptr_t)state == -1)
        return FAIL(err, SINTER_INVALID, "there is no encoding '%.100s'; `iconv -l` lists them", encoding);
    Status status = apply(file, filter_text, state, INT64_MAX, err);
    if (status == SINTER_OK)
        status = append_held_text(file, state, err);
    g_iconv_close(state);
    TRY(status, "as %s", encoding);
    return SINTER_OK;
}

Status input_file_open(Context *context, Store *store, const char *location, InputFile **out, Error *err) {
    g_autoptr(InputFile) file = NULL;
    TRY(open_raw(context, store, location, &file, err));
    int64_t most_bytes = MAX(ANY_RATIO_MB << 20, MIN(file->size_bytes, INT64_MAX / MOST_RATIO) * MOST_RATIO);
    for (int layers = 0; file->size_bytes >= 4; layers++) {
        uint32_t magic;
        TRY(input_file_read(file, 0, sizeof magic, &magic, err));
        bool is_gzip = (magic & 0xffff) == 0x8b1f;
        if (!is_gzip && magic != ZSTD_MAGICNUMBER &&
            (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
            break;
        if (layers == MOST_LAYERS)
            return FAIL(err, SINTER_UNSUPPORTED, "it is compressed more than %d times over", MOST_LAYERS);
        TRY((is_gzip ? take_off_gzip : take_off_zstd)(file, most_bytes, err));
    }
    *out = g_steal_pointer(&file);
    return SINTER_OK;
}
