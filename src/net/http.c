// Each request in flight has a thread, which mostly waits. Signing may then block, and TLS and checksums use
// every core.
#include "net/http.h"

#include "base/environment.h"
#include "net/line.h"

enum {
    DEFAULT_CONNECT_TIMEOUT_MS = 10 * 1000,
    DEFAULT_STALL_TIMEOUT_MS = 60 * 1000,
    DEFAULT_ATTEMPTS = 9,
    ATTEMPTS_AT_A_STRANGER = 3, // a server that has never answered is more likely mistyped than restarting
    FIRST_BACKOFF_MS = 50,
    MAX_BACKOFF_MS = 20 * 1000,
    POLL_US = 20 * 1000,
};

struct Http {
    Context *context;
    Arena *arena;
    HttpOptions options;
    ThreadPool *pool;
    atomic_bool has_been_answered;
    GMutex lock; // guards the rest, and the state of each call
    GCond line_returned;
    GQueue idle; // of Line, the last used first
    size_t line_count;
};

// Requests of which the rest are not started once one has run out of attempts.
typedef struct {
    size_t unfinished;
    GCond finished;
    const HttpCall *failed;
} Batch;

struct HttpCall {
    Http *http;
    HttpRequest *request;
    Batch *batch, own_batch;
    Arena *arena; // of the latest attempt
    atomic_bool is_abandoned;
    Status status;
    char *failure; // also set if its answer stands only for lack of attempts
};

static Status check_call(void *user, Error *err) {
    const HttpCall *call = user;
    if (call->is_abandoned)
        return FAIL(err, SINTER_CANCELLED, "cancelled");
    return call->request->outlives_cancel ? SINTER_OK : context_check(call->http->context, err);
}

static MUST_USE Status pause_call(HttpCall *call, int64_t duration_us, Error *err) {
    for (; duration_us > 0; duration_us -= POLL_US) {
        TRY(check_call(call, err));
        g_usleep((gulong)MIN(duration_us, POLL_US));
    }
    return check_call(call, err);
}

static Line *take_line(Http *http) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    while (!http->idle.length && http->line_count == HTTP_MAX_IN_FLIGHT)
        g_cond_wait(&http->line_returned, &http->lock);
    if (http->idle.length)
        return g_queue_pop_head(&http->idle);
    http->line_count++;
    return line_new();
}

static void return_line(Http *http, Line *line) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    g_queue_push_head(&http->idle, line);
    g_cond_signal(&http->line_returned);
}

static MUST_USE Status attempt(HttpCall *call, Exchange *out, Error *err) {
    Http *http = call->http;
    HttpRequest *request = call->request;
    HttpMessage *message = ARENA_NEW(call->arena, HttpMessage, 1);
    *message = request->message;
    message->headers = properties_merge(call->arena, message->headers, (Properties){0});
    *out = (Exchange){&http->options, message,     request->at_most_once, check_call,
                      call,           call->arena, request->into};
    TRY(pause_call(call, context_book_request_us(http->context), err));
    if (request->authorize)
        TRY(request->authorize(request->user, call->arena, message, err));
    Line *line = take_line(http);
    Status status = line_exchange(line, out, err);
    return_line(http, line);
    context_count_traffic(http->context, (Traffic){1 + out->was_resent, (int64_t)request->into->size,
                                                   (int64_t)out->sent_bytes});
    if (status == SINTER_OK)
        http->has_been_answered = true;
    else if (status == SINTER_IO || status == SINTER_INVALID)
        error_prefix(err, "no answer from %s", url_shown(call->arena, message->url));
    return status;
}

static bool is_passing_status(int status) {
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

static bool asks_for_retry(const HttpRequest *request) {
    HttpVerdict verdict = request->judge ? request->judge(request->user, &request->reply) : HTTP_BY_STATUS;
    if (verdict != HTTP_BY_STATUS)
        return verdict == HTTP_RETRY;
    return request->at_most_once ? request->reply.status == 429 : is_passing_status(request->reply.status);
}

static int64_t backoff_us(Http *http, const HttpReply *reply) {
    int64_t most_us = MIN((int64_t)FIRST_BACKOFF_MS << MIN(reply->attempts - 1, 20), MAX_BACKOFF_MS) * 1000;
    int64_t wait_us = most_us / 2 + (int64_t)(context_random(http->context) % (uint64_t)(most_us / 2));
    const char *asked = properties_get(reply->headers, "retry-after");
    gint64 asked_s;
    if (asked && g_ascii_string_to_signed(asked, 10, 0, INT32_MAX, &asked_s, NULL))
        wait_us += MIN(asked_s * 1000, MAX_BACKOFF_MS) * 1000;
    return wait_us;
}

static MUST_USE Status converse(HttpCall *call, bool *is_exhausted, Error *err) {
    Http *http = call->http;
    HttpRequest *request = call->request;
    HttpReply *reply = &request->reply;
    for (;;) {
        arena_reset(call->arena);
        Exchange exchange;
        Status status = attempt(call, &exchange, err);
        exchange.reply.attempts = reply->attempts + 1;
        exchange.reply.may_have_acted =
            reply->may_have_acted || exchange.was_resent || (status != SINTER_OK && exchange.was_sent);
        *reply = exchange.reply;
        if (status == SINTER_OK && !asks_for_retry(request))
            return SINTER_OK;
        if (status != SINTER_OK && (!exchange.is_passing || (request->at_most_once && exchange.was_sent)))
            return status;
        bool is_stranger = !http->has_been_answered && !exchange.was_sent;
        *is_exhausted = reply->attempts >= http->options.max_attempts ||
                        (is_stranger && reply->attempts >= ATTEMPTS_AT_A_STRANGER);
        if (*is_exhausted && status == SINTER_OK)
            error_set(err, "%s still answered HTTP %d after %d tries",
                      url_shown(call->arena, exchange.message->url), reply->status, reply->attempts);
        if (*is_exhausted)
            return status;
        int64_t wait_us = backoff_us(http, reply);
        reply->may_have_acted |= reply->status >= 500 || reply->status == 408 || reply->status / 100 == 2;
        *reply = (HttpReply){.attempts = reply->attempts, .may_have_acted = reply->may_have_acted};
        TRY(pause_call(call, wait_us, err));
    }
}

static void run_call(void *data, G_GNUC_UNUSED void *unused) {
    HttpCall *call = data;
    Http *http = call->http;
    Batch *batch = call->batch;
    g_mutex_lock(&http->lock);
    const HttpCall *failed = batch->failed;
    g_mutex_unlock(&http->lock);
    if (failed) {
        call->status = failed->status == SINTER_OK ? SINTER_IO : failed->status;
        call->failure = g_strdup(failed->failure);
    } else {
        Error error;
        bool is_exhausted = false;
        call->arena = arena_new();
        call->status = converse(call, &is_exhausted, &error);
        call->failure = call->status != SINTER_OK || is_exhausted ? g_strdup(error.message) : NULL;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    if (call->failure && !batch->failed)
        batch->failed = call;
    if (--batch->unfinished == 0)
        g_cond_signal(&batch->finished);
}

static void await_batch(Http *http, Batch *batch) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);
    while (batch->unfinished)
        g_cond_wait(&batch->finished, &http->lock);
}

static void clear_call(HttpCall *call) {
    arena_free(call->arena);
    g_free(call->failure);
}

Status http_send(Http *http, Arena *arena, HttpRequest *requests, size_t count, Error *err) {
    Batch batch = {count};
    g_cond_init(&batch.finished);
    g_autofree HttpCall *calls = g_new0(HttpCall, count);
    for (size_t i = 0; i < count; i++) {
        requests[i].reply = (HttpReply){0};
        calls[i] = (HttpCall){http, &requests[i], &batch};
        if (count == 1)
            run_call(&calls[i], NULL);
        else
            thread_pool_push(http->pool, &calls[i]);
    }
    await_batch(http, &batch);
    g_cond_clear(&batch.finished);
    Status status = SINTER_OK;
    for (size_t i = 0; i < count; i++) {
        requests[i].reply.headers = properties_merge(arena, requests[i].reply.headers, (Properties){0});
        if (status == SINTER_OK && calls[i].status != SINTER_OK)
            status = FAIL(err, calls[i].status, "%s", calls[i].failure);
        clear_call(&calls[i]);
    }
    return status;
}

HttpCall *http_start(Http *http, HttpRequest *request) {
    HttpCall *call = g_new(HttpCall, 1);
    *call = (HttpCall){http, request, &call->own_batch, {1}};
    g_cond_init(&call->own_batch.finished);
    request->reply = (HttpReply){0};
    thread_pool_push(http->pool, call);
    return call;
}

Status http_wait(HttpCall *call, Error *err) {
    await_batch(call->http, call->batch);
    return call->status == SINTER_OK ? SINTER_OK : FAIL(err, call->status, "%s", call->failure);
}

void http_call_free(HttpCall *call) {
    if (!call)
        return;
    call->is_abandoned = true;
    await_batch(call->http, call->batch);
    g_cond_clear(&call->own_batch.finished);
    clear_call(call);
    g_free(call);
}

Status http_new(Context *context, const HttpOptions *options, Http **out, Error *err) {
    TRY(line_prepare(err));
    Arena *arena = arena_new();
    Http *http = ARENA_NEW(arena, Http, 1);
    const char *ca_file = options->ca_file ?: environment_get("SSL_CERT_FILE");
    *http = (Http){context, arena, .pool = thread_pool_new(run_call, NULL, HTTP_MAX_IN_FLIGHT)};
    http->options = (HttpOptions){
        .proxy = arena_strdup(arena, options->proxy),
        .ca_file = ca_file && ca_file[0] ? arena_strdup(arena, ca_file) : NULL,
        .ca_setting = arena_strdup(arena, options->ca_setting ?: "SSL_CERT_FILE"),
        .client_certificate_file = arena_strdup(arena, options->client_certificate_file),
        .client_key_file = arena_strdup(arena, options->client_key_file),
        .skips_verification = options->skips_verification,
        .connect_timeout_ms = options->connect_timeout_ms ?: DEFAULT_CONNECT_TIMEOUT_MS,
        .stall_timeout_ms = options->stall_timeout_ms ?: DEFAULT_STALL_TIMEOUT_MS,
        .max_attempts = options->max_attempts ?: DEFAULT_ATTEMPTS,
    };
    g_mutex_init(&http->lock);
    g_cond_init(&http->line_returned);
    *out = http;
    return SINTER_OK;
}

void http_free(Http *http) {
    if (!http)
        return;
    thread_pool_free(http->pool);
    while (http->idle.length)
        line_free(g_queue_pop_head(&http->idle));
    g_cond_clear(&http->line_returned);
    g_mutex_clear(&http->lock);
    arena_free(http->arena);
}
