#include "server/upkeep/webhook.h"

#include "api/result.h"
#include "base/environment.h"
#include "net/http.h"
#include "server/log.h"
#include "server/metrics.h"

enum {
    MAX_QUEUED = 256,
    MAX_ATTEMPTS = 5,
    TIMEOUT_MS = 10 * 1000,
    DELIVERY_MS = 60 * 1000,
    FAREWELL_MS = 2000,
    MEMORY_BYTES = 4 * 1024 * 1024
};

static const Metric DELIVERIES = {"sinter_webhook_events_total",
                                  METRIC_COUNTER,
                                  "Events for the webhook: delivered, failed or dropped",
                                  {"outcome"}};

struct Webhook {
    Metrics *metrics;
    const char *url, *secret;
    Context *context;
    Http *http;
    GAsyncQueue *queue; // of bodies, and at last the webhook itself
    GThread *thread;
    _Atomic int64_t give_up_us; // once it is closing
};

static void count(const Webhook *self, const char *outcome) {
    metrics_record(self->metrics, &DELIVERIES, &outcome, 1);
}

static bool has_given_up(void *user) {
    int64_t give_up_us = ((Webhook *)user)->give_up_us;
    return give_up_us && g_get_monotonic_time() > give_up_us;
}

// The library's messages show a URL's path, which is where chat services put the secret; so they are not
// logged.
static void deliver(Webhook *self, const char *body) {
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Buffer) answer = {.budget = self->context->budget};
    HttpRequest request = {{"POST", self->url, .body = str_of(body)}, &answer};
    Error ignored;
    properties_set(scratch, &request.message.headers, "content-type", "application/json");
    if (self->secret) {
        g_autofree char *digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)self->secret,
                                                            strlen(self->secret), body, -1);
        properties_set(scratch, &request.message.headers, "x-sinter-signature",
                       arena_printf(scratch, "sha256=%s", digest));
    }
    context_start(self->context, DELIVERY_MS);
    Status status = http_send(self->http, scratch, &request, 1, &ignored);
    bool is_delivered = status == SINTER_OK && request.reply.status / 100 == 2;
    count(self, is_delivered ? "delivered" : "failed");
    if (!is_delivered)
        log_event(LOG_WARNING, "webhook_failed",
                  OBJECT_OF({"message",
                             json_string(request.reply.status ? "it refused an event" : "it did not answer")},
                            {"status", result_count(request.reply.status ?: -1)}));
}

static void *run_thread(void *data) {
    Webhook *self = data;
    for (void *body; (body = g_async_queue_pop(self->queue)) != self; free(body))
        if (!has_given_up(self))
            deliver(self, body);
    return NULL;
}

void webhook_post(Webhook *self, const char *event, const json_t *fields) {
    if (!self)
        return;
    if (g_async_queue_length(self->queue) >= MAX_QUEUED) {
        count(self, "dropped");
        return;
    }
    g_autofree char *id = g_uuid_string_random();
    json_auto_t *body = OBJECT_OF({"id", json_string(id)}, {"event", json_string(event)},
                                  {"time", result_time(g_get_real_time() / 1000)});
    json_object_update_new(body, json_deep_copy(fields));
    g_async_queue_push(self->queue, json_dumps(body, JSON_COMPACT));
}

Status webhook_open(const Server *server, Webhook **out, Error *err) {
    const char *url =
        arguments_get(server->arguments, "webhook_url")->text ?: environment_get("SINTER_WEBHOOK_URL");
    *out = NULL;
    if (!url)
        return SINTER_OK;
    UrlParts parts = url_split(url);
    if ((!str_is(parts.scheme, "http") && !str_is(parts.scheme, "https")) || !parts.host.size ||
        strpbrk(url, " \t\r\n"))
        return FAIL(err, SINTER_INVALID, "the webhook must be an http:// or https:// URL");
    Webhook *self = *out = g_new(Webhook, 1);
    *self = (Webhook){server->metrics, url, environment_get("SINTER_WEBHOOK_SECRET"),
                      .queue = g_async_queue_new()};
    self->context = context_new((ContextOptions){
        .threads = 1, .memory_bytes = MEMORY_BYTES, .user = self, .is_stopped = has_given_up});
    HttpOptions options = {
        .connect_timeout_ms = TIMEOUT_MS, .stall_timeout_ms = TIMEOUT_MS, .max_attempts = MAX_ATTEMPTS};
    self->thread = g_thread_new("sinter-webhook", run_thread, self);
    return http_new(self->context, &options, &self->http, err);
}

void webhook_free(Webhook *self) {
    if (!self)
        return;
    self->give_up_us = g_get_monotonic_time() + 1000L * FAREWELL_MS;
    g_async_queue_push(self->queue, self);
    g_thread_join(self->thread);
    g_async_queue_unref(self->queue);
    g_clear_pointer(&self->http, http_free);
    context_free(self->context);
    g_free(self);
}
