// In place of server/upkeep/process.c: each child is an actor, and its socket is two strings.
#include "server/upkeep/child/child.h"
#include "server/upkeep/process.h"
#include "simulation/seams.h"
#include "simulation/server.h"

#include <sys/eventfd.h>
#include <sys/socket.h>

struct Process {
    Child child; // whose socket is its place in `processes`
    Actor *actor;
    GString *to_child, *to_server;
    bool has_order, takes_slot, has_exited;
};

static VEC(Process *) processes;
static bool has_news; // for the scheduler, on its eventfd

// ---- The child's side

static bool has_line(const void *process) {
    return ((const Process *)process)->to_child->len > 0;
}

static ssize_t read_from_server(void *data, char *into, size_t room) {
    Process *process = data;
    actor_wait(has_line, process, -1);
    actor->context = process->child.stoppable;
    size_t size = MIN(room, process->to_child->len);
    memcpy(into, process->to_child->str, size);
    g_string_erase(process->to_child, 0, (gssize)size);
    return (ssize_t)size;
}

STAND_IN(ssize_t, send, int socket, const void *bytes, size_t size, G_GNUC_UNUSED int flags) {
    g_string_append_len(processes.items[socket]->to_server, bytes, (gssize)size);
    return (ssize_t)size;
}

static void run_child(void *data) {
    Process *process = data;
    process->child.answers = fopencookie(process, "r", (cookie_io_functions_t){.read = read_from_server});
    child_serve(&process->child);
    process->has_exited = true;
}

// ---- The server's side

Status process_start(G_GNUC_UNUSED const char *const *self, Process **out, G_GNUC_UNUSED Error *err) {
    Process *process = *out = ARENA_NEW(world.arena, Process, 1);
    Job *job = job_new((Job){.expires_after_ms = HOUR_MS, .trims = true, .event = EVENT_SCHEDULED_COMMIT});
    *process = (Process){{.socket = (int)processes.count},
                         actor_start("child", job, run_child, process),
                         g_string_new(NULL),
                         g_string_new(NULL)};
    process->actor->skew_ms = actor->skew_ms;
    VEC_PUSH(world.arena, &processes, process);
    return SINTER_OK;
}

int process_id(const Process *process) {
    return process->child.socket;
}

struct pollfd process_interest(const Process *process) {
    return (struct pollfd){process->child.socket, POLLIN};
}

static void take_order(Process *process, const json_t *order) {
    const char *kind = json_text_at(order, "kind");
    int slots_taken = 0;
    for (size_t i = 0; i < processes.count; i++)
        slots_taken += processes.items[i]->takes_slot && !processes.items[i]->actor->has_ended;
    say("starts %s for a %s", process->actor->name, kind);
    server_check_order(order, slots_taken);
    process->has_order = true;
    process->takes_slot = !g_str_equal(kind, "pass") && !g_str_equal(kind, "look");
    process->actor->job->only_reads = !process->takes_slot;
}

void process_send(Process *process, json_t *message) {
    if (!process->has_order)
        take_order(process, message);
    g_autofree char *line = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    g_string_append_c(g_string_append(process->to_child, line), '\n');
}

bool process_pump(Process *process) {
    return !process->actor->has_ended;
}

json_t *process_receive(Process *process) {
    GString *text = process->to_server;
    const char *end = strchr(text->str, '\n');
    if (!end)
        return NULL;
    json_t *message = json_loadb(text->str, (size_t)(end - text->str), JSON_ALLOW_NUL, NULL);
    g_string_erase(text, 0, end + 1 - text->str);
    return message;
}

void process_ask_to_stop(const Process *process) {
    say("tells %s to stop", process->actor->name);
    count(EVENT_CHILD_STOPPED, 1);
    process->actor->job->was_troubled = true;
    child_stop((Child *)&process->child);
}

void process_kill(const Process *process) {
    say("kills %s", process->actor->name);
    count(EVENT_CHILD_KILLED, 1);
    actor_kill(process->actor);
}

const char *process_reap(Process *process, G_GNUC_UNUSED Arena *arena) {
    return process->has_exited ? NULL : "was ended by signal 9 (Killed)";
}

void children_kill_all(void) {
    for (size_t i = 0; i < processes.count; i++) {
        processes.items[i]->actor->job->was_troubled |= !processes.items[i]->actor->has_ended;
        actor_kill(processes.items[i]->actor);
    }
}

bool children_are_gone(void) {
    for (size_t i = 0; i < processes.count; i++)
        if (!processes.items[i]->actor->has_ended)
            return false;
    return true;
}

// ---- The scheduler's wait, for its children and then its eventfd

typedef struct {
    const struct pollfd *interests;
    size_t count;
} Wait;

static bool is_readable(const Wait *wait, size_t index) {
    if (index == wait->count - 1)
        return has_news;
    const Process *process = processes.items[wait->interests[index].fd];
    return process->to_server->len || process->actor->has_ended;
}

static bool has_any_readable(const void *data) {
    const Wait *wait = data;
    for (size_t i = 0; i < wait->count; i++)
        if (is_readable(wait, i))
            return true;
    return false;
}

STAND_IN(int, poll, struct pollfd *interests, nfds_t total, int timeout_ms) {
    const Wait wait = {interests, total};
    int ready = 0;
    actor_wait(has_any_readable, &wait, seams_stretch_sleep_ms(timeout_ms));
    for (size_t i = 0; i < total; i++)
        ready += interests[i].revents = is_readable(&wait, i) ? POLLIN : 0;
    actor->least_sleep_ms = ready ? 0 : actor->least_sleep_ms;
    return ready;
}

STAND_IN(int, eventfd_write, G_GNUC_UNUSED int descriptor, G_GNUC_UNUSED eventfd_t value) {
    has_news = true;
    return 0;
}

STAND_IN(int, eventfd_read, G_GNUC_UNUSED int descriptor, G_GNUC_UNUSED eventfd_t *value) {
    has_news = false;
    return 0;
}
