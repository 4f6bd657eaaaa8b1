#include "net/line.h"

#include "base/display.h"
#include "base/loader.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <signal.h>

// Their macros would hide the members of the same names.
#undef curl_easy_setopt
#undef curl_easy_getinfo

// clang-format off
#define FUNCTIONS(X)                                                                                         \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_reset) X(curl_easy_setopt)        \
    X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_slist_append) X(curl_slist_free_all)                   \
    X(curl_multi_init) X(curl_multi_cleanup) X(curl_multi_add_handle) X(curl_multi_remove_handle)            \
    X(curl_multi_perform) X(curl_multi_poll) X(curl_multi_info_read)
// clang-format on
#define MEMBER(name) LOADED_FUNCTION(name);
#define SYMBOL(name) LOADED_SYMBOL(Curl, name),
#define SET(option, value) curl.curl_easy_setopt(easy, CURLOPT_##option, value)

enum { POLL_MS = 50, TRANSFER_BUFFER_BYTES = 128 * 1024, MAX_HEADERS = 500 };

typedef struct {
    FUNCTIONS(MEMBER)
} Curl;

static Curl curl;

// The multi handle holds the connection, and lets us look up from waiting when we choose.
struct Line {
    CURLM *multi;
    CURL *easy;
};

typedef struct {
    Exchange *exchange;
    size_t read_bytes; // of the body, since the last rewind
    int64_t moved_us;  // when a byte last went either way
    Status status;     // why a callback ended the transfer
    Error *err;
    char cause[CURL_ERROR_SIZE];
} Transfer;

static const char *const FILES[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};

// OpenSSL tears itself down at exit, while GLib's idle threads still hold state of its own or are freeing it.
static void keep_openssl_at_exit(void) {
    enum { OPENSSL_INIT_NO_ATEXIT = 0x80000 };
    static const LoadedSymbol ENTRY = {"OPENSSL_init_crypto", 0};
    int (*initialize)(uint64_t options, const void *settings);
    Error other_tls;
    if (loader_open(&(LoadedLibrary){FILES, "libcurl4", &ENTRY, 1}, &initialize, &other_tls) == SINTER_OK)
        initialize(OPENSSL_INIT_NO_ATEXIT, NULL);
}

Status line_prepare(Error *err) {
    static const LoadedSymbol SYMBOLS[] = {FUNCTIONS(SYMBOL)};
    static GMutex lock;
    static bool is_ready;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (is_ready)
        return SINTER_OK;
    TRY(loader_open(&(LoadedLibrary){FILES, "libcurl4", SYMBOLS, G_N_ELEMENTS(SYMBOLS)}, &curl, err));
    keep_openssl_at_exit();
    if (curl.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return FAIL(err, SINTER_IO, "libcurl cannot start");
    is_ready = true;
    return SINTER_OK;
}

// Writing to a connection that the server has closed can raise SIGPIPE in libcurl's TLS library, which would
// end a program that embeds us. This holds it back from the thread for a scope, and then discards it.
typedef struct {
    sigset_t signals;
    bool was_held; // by the program, whose business it then is
} PipeGuard;

static PipeGuard guard_pipe(void) {
    PipeGuard guard;
    sigset_t before;
    sigemptyset(&guard.signals);
    sigaddset(&guard.signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard.signals, &before);
    guard.was_held = sigismember(&before, SIGPIPE);
    return guard;
}

static void pipe_guard_clear(PipeGuard *guard) {
    if (guard->was_held)
        return;
    sigtimedwait(&guard->signals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &guard->signals, NULL);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PipeGuard, pipe_guard_clear)

Line *line_new(void) {
    Line *line = g_new(Line, 1);
    *line = (Line){curl.curl_multi_init(), curl.curl_easy_init()};
    return line;
}

void line_free(Line *line) {
    g_auto(PipeGuard) guard = guard_pipe(); // closing writes too
    curl.curl_easy_cleanup(line->easy);
    curl.curl_multi_cleanup(line->multi);
    g_free(line);
}

static size_t on_send(char *to, size_t size, size_t count, void *user) {
    Transfer *transfer = user;
    Exchange *exchange = transfer->exchange;
    Str body = exchange->message->body;
    size_t size_bytes = MIN(size * count, body.size - transfer->read_bytes);
    if (size_bytes)
        memcpy(to, body.data + transfer->read_bytes, size_bytes);
    transfer->read_bytes += size_bytes;
    transfer->moved_us = g_get_monotonic_time();
    exchange->sent_bytes += size_bytes;
    exchange->was_sent = true;
    return size_bytes;
}

// libcurl sends a request again by itself when a kept connection closes without an answer, though the server
// may have acted on it. This is the only sign that it gives.
static int on_rewind(void *user, curl_off_t offset, int origin) {
    Transfer *transfer = user;
    if (offset != 0 || origin != SEEK_SET || transfer->exchange->at_most_once)
        return CURL_SEEKFUNC_FAIL;
    transfer->exchange->was_resent = true;
    transfer->read_bytes = 0;
    return CURL_SEEKFUNC_OK;
}

static size_t on_header(char *text, size_t size, size_t count, void *user) {
    Transfer *transfer = user;
    Exchange *exchange = transfer->exchange;
    Properties *headers = &exchange->reply.headers;
    char *line = arena_text(exchange->arena, (Str){(const uint8_t *)text, size * count});
    char *colon = strchr(line, ':');
    transfer->moved_us = g_get_monotonic_time();
    if (g_str_has_prefix(line, "HTTP/")) { // those before were a proxy's, or of an interim answer
        headers->count = 0;
    } else if (colon && headers->count < MAX_HEADERS) {
        *colon = '\0';
        for (char *at = line; at < colon; at++)
            *at = g_ascii_tolower(*at);
        VEC_PUSH(exchange->arena, headers, (Property){line, g_strstrip(colon + 1)});
    }
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *user) {
    Transfer *transfer = user;
    Buffer *into = transfer->exchange->into;
    transfer->moved_us = g_get_monotonic_time();
    const char *length =
        into->size ? NULL : properties_get(transfer->exchange->reply.headers, "content-length");
    guint64 length_bytes;
    if (length && g_ascii_string_to_unsigned(length, 10, 0, INT64_MAX, &length_bytes, NULL))
        transfer->status = buffer_reserve(into, length_bytes, transfer->err);
    if (transfer->status == SINTER_OK)
        transfer->status = buffer_append(into, bytes, size * count, transfer->err);
    return transfer->status == SINTER_OK ? size * count : 0;
}

static void release_list(void *list) {
    curl.curl_slist_free_all(list);
}

static MUST_USE Status list_headers(Arena *arena, Properties headers, struct curl_slist **out, Error *err) {
    for (size_t i = 0; i < headers.count; i++)
        if (strpbrk(headers.items[i].key, "\r\n:") || strpbrk(headers.items[i].value, "\r\n"))
            return FAIL(err, SINTER_INVALID, "the header '%.*s' has a line break in it",
                        (int)strcspn(headers.items[i].key, "\r\n:"), headers.items[i].key);
    struct curl_slist *list = curl.curl_slist_append(NULL, "Expect:"); // which would cost a round trip
    for (size_t i = 0; i < headers.count; i++) {
        Property header = headers.items[i];
        list = curl.curl_slist_append(
            list, arena_printf(arena, "%s%s%s", header.key, header.value[0] ? ": " : ";", header.value));
    }
    *out = arena_defer(arena, list, release_list);
    return SINTER_OK;
}

static void set_connection_options(CURL *easy, const HttpOptions *options) {
    SET(NOSIGNAL, 1L);
    SET(TCP_KEEPALIVE, 1L);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(USERAGENT, "sinter/" SINTER_VERSION);
    SET(BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES);
    SET(CONNECTTIMEOUT_MS, (long)options->connect_timeout_ms);
    if (options->proxy)
        SET(PROXY, options->proxy);
    if (options->ca_file) {
        SET(CAINFO, options->ca_file);
        SET(PROXY_CAINFO, options->ca_file);
    }
    SET(SSLCERT, options->client_certificate_file);
    SET(SSLKEY, options->client_key_file);
    SET(SSL_VERIFYPEER, options->skips_verification ? 0L : 1L);
    SET(SSL_VERIFYHOST, options->skips_verification ? 0L : 2L);
}

static void set_request(CURL *easy, Transfer *transfer, struct curl_slist *headers) {
    const HttpMessage *message = transfer->exchange->message;
    SET(URL, message->url);
    SET(PATH_AS_IS, 1L);
    SET(HTTPHEADER, headers);
    // A new connection cannot have been closed while idle, so a failure on it is never tried again unasked.
    SET(FRESH_CONNECT, transfer->exchange->at_most_once ? 1L : 0L);
    if (strcmp(message->method, "HEAD") == 0) {
        SET(NOBODY, 1L);
    } else if (message->body.size || message->method[0] == 'P') {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)message->body.size);
    }
    SET(CUSTOMREQUEST, message->method);
    SET(READFUNCTION, on_send);
    SET(READDATA, transfer);
    SET(SEEKFUNCTION, on_rewind);
    SET(SEEKDATA, transfer);
    SET(HEADERFUNCTION, on_header);
    SET(HEADERDATA, transfer);
    SET(WRITEFUNCTION, on_body);
    SET(WRITEDATA, transfer);
    SET(ERRORBUFFER, transfer->cause);
}

static bool has_connected(CURL *easy) {
    curl_off_t ready_us = 0;
    long request_bytes = 0;
    curl.curl_easy_getinfo(easy, CURLINFO_PRETRANSFER_TIME_T, &ready_us);
    curl.curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &request_bytes);
    return ready_us > 0 || request_bytes > 0;
}

static MUST_USE Status drive(Line *line, Transfer *transfer, CURLcode *out, Error *err) {
    Exchange *exchange = transfer->exchange;
    int64_t stall_ms = exchange->options->stall_timeout_ms;
    for (;;) {
        int running = 0, left = 0;
        if (curl.curl_multi_perform(line->multi, &running) != CURLM_OK)
            return FAIL(err, SINTER_IO, "libcurl failed");
        const CURLMsg *done = curl.curl_multi_info_read(line->multi, &left);
        if (done) {
            *out = done->data.result;
            return transfer->status;
        }
        TRY(exchange->check(exchange->user, err));
        int64_t now_us = g_get_monotonic_time();
        if (!has_connected(line->easy)) // connecting has its own limit
            transfer->moved_us = now_us;
        if ((now_us - transfer->moved_us) / 1000 > stall_ms) {
            exchange->is_passing = true;
            return FAIL(err, SINTER_IO, "the connection stalled for %s",
                        display_duration(exchange->arena, stall_ms));
        }
        if (curl.curl_multi_poll(line->multi, NULL, 0, (int)MIN(POLL_MS, stall_ms), NULL) != CURLM_OK)
            return FAIL(err, SINTER_IO, "libcurl failed");
    }
}

static MUST_USE Status explain(Transfer *transfer, CURLcode code, Error *err) {
    const char *cause = transfer->cause[0] ? transfer->cause : curl.curl_easy_strerror(code);
    if (g_str_has_prefix(cause, "Unsupported proxy")) // which comes under several codes
        code = CURLE_URL_MALFORMAT;
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return FAIL(err, SINTER_IO, "its certificate is not trusted (%s). Name its authority's file in %s",
                    cause, transfer->exchange->options->ca_setting);
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM: return FAIL(err, SINTER_IO, "a certificate file cannot be used (%s)", cause);
    case CURLE_URL_MALFORMAT: // libcurl would quote the proxy's URL, password and all
    case CURLE_UNSUPPORTED_PROTOCOL:
        return FAIL(err, SINTER_IO, "the URL or the proxy's is malformed, or the server does not speak HTTP");
    default: break;
    }
    transfer->exchange->is_passing = true;
    if (code == CURLE_COULDNT_RESOLVE_PROXY)
        return FAIL(err, SINTER_IO, "there is no such host as the proxy");
    if (code == CURLE_COULDNT_RESOLVE_HOST)
        return FAIL(err, SINTER_IO, "no such host");
    if (code == CURLE_COULDNT_CONNECT)
        return FAIL(err, SINTER_IO, "the connection was refused (%s)", cause);
    if (code == CURLE_SSL_CONNECT_ERROR)
        return FAIL(err, SINTER_IO, "TLS could not be started (%s). Is it an http:// server?", cause);
    if (code == CURLE_OPERATION_TIMEDOUT)
        return FAIL(err, SINTER_IO, "connecting took too long (%s)", cause);
    return FAIL(err, SINTER_IO, "the connection broke (%s)", cause);
}

Status line_exchange(Line *line, Exchange *exchange, Error *err) {
    const char *url = exchange->message->url;
    if (g_ascii_strncasecmp(url, "http://", 7) != 0 && g_ascii_strncasecmp(url, "https://", 8) != 0)
        return FAIL(err, SINTER_INVALID, "a URL must start with https:// or http://");
    if (!line->multi || !line->easy)
        return FAIL(err, SINTER_IO, "libcurl cannot start: too many files are open");
    struct curl_slist *headers;
    TRY(list_headers(exchange->arena, exchange->message->headers, &headers, err));
    TRY(buffer_reset(exchange->into, 0, err));
    Transfer transfer = {exchange, .moved_us = g_get_monotonic_time(), .err = err};
    set_connection_options(line->easy, exchange->options);
    set_request(line->easy, &transfer, headers);

    g_auto(PipeGuard) guard = guard_pipe();
    CURLcode code = CURLE_OK;
    long http_status = 0;
    Status status = curl.curl_multi_add_handle(line->multi, line->easy) == CURLM_OK
                        ? drive(line, &transfer, &code, err)
                        : FAIL(err, SINTER_IO, "libcurl failed");
    exchange->was_sent |= has_connected(line->easy) && code != CURLE_COULDNT_CONNECT;
    curl.curl_easy_getinfo(line->easy, CURLINFO_RESPONSE_CODE, &http_status);
    curl.curl_multi_remove_handle(line->multi, line->easy);
    curl.curl_easy_reset(line->easy);
    TRY(status);
    if (code != CURLE_OK)
        return explain(&transfer, code, err);
    exchange->reply.status = (int)http_status;
    exchange->reply.body = buffer_str(exchange->into);
    return SINTER_OK;
}
