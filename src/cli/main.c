// The `sinter` command: parse, call the library, render.
#include "api/lake.h"
#include "api/result.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/consent.h"
#include "cli/console.h"
#include "cli/demo_serve.h"
#include "cli/help.h"
#include "cli/render.h"
#include "cli/report.h"
#include "cli/shell.h"
#include "server/serve.h"
#include "server/upkeep/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_CONFLICT = 3, EXIT_COMMIT_UNKNOWN = 4 };

// A signal handler can reach nothing but globals.
static _Atomic(sinter_lake *) interruptible_lake;
static _Atomic int64_t first_signal_ms;

// The first signal lets the operation stop cleanly, and another ends the process as if it were not handled.
// Two at once count as one: `timeout` and others signal both the process and its group.
static void on_signal(int number) {
    const int64_t same_signal_ms = 100;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000, first_ms = 0;
    bool is_first = atomic_compare_exchange_strong(&first_signal_ms, &first_ms, now_ms);
    if (is_first && interruptible_lake) {
        sinter_cancel(interruptible_lake);
    } else if (is_first || now_ms - first_ms > same_signal_ms) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

static void prepare_process(void) {
    // Were a standard stream closed, the next file opened would take its place and be written to.
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _exit(EXIT_FAILED);
    // As failed writes, these leave us able to clean up and say what happened.
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
        struct sigaction inherited;
        if (sigaction(stops[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) // as under nohup
            sigaction(stops[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

static Status run_own_command(sinter_lake *lake, const CommandLine *line, char **result,
                              sinter_error *error) {
    g_autoptr(Arena) arena = arena_new();
    json_t *json = NULL;
    Error err;
    context_start(lake->context, lake->options.timeout_ms);
    Status status = lake_run(lake, arena, line->operation, line->parameters, &json, &err);
    if (status == SINTER_OK)
        result_give(json, result);
    return lake_report(status, &err, error);
}

static MUST_USE Status call_library(const CommandLine *line, Console *console, char **result, Error *err) {
    // Rows that go into a pipe may still reach the terminal, and a bar would land among them. SQL may work
    // for long before it has any, and prints whole lines.
    bool shows_progress = !line->prints_rows || console->prints_to_file ||
                          (line->operation == &SQL_OPERATION && console->prints_to_terminal);
    sinter_lake_options options = console_lake_options(console, line->lake, shows_progress);
    sinter_lake *lake = NULL;
    sinter_error error;
    Status status = sinter_lake_open(&options, &lake, &error);
    if (status == SINTER_OK) {
        g_autofree char *parameters = json_dumps(line->parameters, JSON_COMPACT);
        interruptible_lake = lake;
        status = command_is_own(line->operation)
                     ? run_own_command(lake, line, result, &error)
                     : sinter_run(lake, line->operation->name, parameters, result, &error);
        interruptible_lake = NULL;
    }
    sinter_lake_close(lake);
    console_clear_bar(console);
    return status == SINTER_OK ? SINTER_OK : FAIL(err, status, "%s", error.message);
}

static void append_json(GString *out, const json_t *json) {
    // ASCII, so that no name from a table can drive a terminal.
    g_autofree char *text = json_dumps(json, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    g_string_append(out, text);
    g_string_append_c(out, '\n');
}

static MUST_USE Status seek_consent(CommandLine *line, Console *console, Arena *arena, Error *err) {
    char *text = NULL;
    json_object_set_new(line->parameters, "dry_run", json_true());
    TRY(call_library(line, console, &text, err));
    json_object_del(line->parameters, "dry_run");
    const json_t *preview = json_in_arena(arena, json_loads(text, JSON_ALLOW_NUL, NULL));
    sinter_free(text);
    if (first_signal_ms)
        return FAIL(err, SINTER_CANCELLED, "nothing was changed");
    return consent_ask(line, arena, preview, err);
}

static MUST_USE Status run_operation(CommandLine *line, Console *console, Arena *arena, GString *out,
                                     Error *err) {
    char *text = NULL;
    if (consent_is_needed(line))
        TRY(seek_consent(line, console, arena, err));
    TRY(call_library(line, console, &text, err));
    const json_t *result = json_in_arena(arena, json_loads(text, JSON_ALLOW_NUL, NULL));
    sinter_free(text);
    const char *verdict = line->operation->verdict;
    line->found_fault = verdict && json_is_false(json_object_get(result, verdict));
    for (size_t i = 0; verdict && i < json_array_size(result); i++)
        line->found_fault |= json_is_false(json_object_get(json_array_get(result, i), verdict));
    // A script may turn out to have no query, and then its report is the one document.
    bool lacks_rows = line->operation == &SQL_OPERATION && line->json && !console->has_output;
    if (line->prints_rows && line->operation == &SQL_OPERATION && !lacks_rows)
        tell_sql(console, arena, result);
    if (line->prints_rows && !lacks_rows)
        return SINTER_OK;
    if (line->json)
        append_json(out, result);
    else
        render_result(out, arena, line, result);
    return SINTER_OK;
}

static MUST_USE Status respond(CommandLine *line, Console *console, Arena *arena, GString *out, Error *err) {
    if (line->help && line->family)
        help_append_family(out, arena, line->family);
    else if (line->help)
        help_append(out, arena, line->operation);
    else if (line->version && line->json)
        append_json(out, json_in_arena(arena, json_pack("{ss}", "version", sinter_version())));
    else if (line->version)
        g_string_append_printf(out, "sinter %s\n", sinter_version());
    else if (line->wants_shell)
        return shell_run(line, console, err);
    else if (line->operation == &SERVE_OPERATION)
        return serve_run(line->parameters, &line->lake, line->self, line->json, NULL, err);
    else if (line->operation == demo_command())
        return demo_serve(line, err);
    else
        return run_operation(line, console, arena, out, err);
    return SINTER_OK;
}

static int exit_status(Status status) {
    switch (status) {
    case SINTER_OK: return EXIT_DONE;
    case SINTER_INVALID: return EXIT_USAGE;
    case SINTER_CONFLICT: return EXIT_CONFLICT;
    case SINTER_COMMIT_UNKNOWN: return EXIT_COMMIT_UNKNOWN;
    default: return EXIT_FAILED;
    }
}

static void report_failure(const CommandLine *line, Console *console, Arena *arena, Status status,
                           const Error *err) {
    console_say(console, err->message);
    // After rows have gone out, their unfinished array is what tells a reader that something is wrong.
    if (!line->json || console->has_output)
        return;
    g_autoptr(GString) out = g_string_new(NULL);
    append_json(out,
                json_in_arena(arena, json_pack("{s{ss so si}}", "error", "code", sinter_status_name(status),
                                               "message", json_of_text(err->message), "exit_status",
                                               exit_status(status))));
    console_write(console, out->str, out->len);
}

static MUST_USE Status parse(Arena *arena, char *const *arguments, CommandLine *line, Error *err) {
    Status status = command_line_parse(arena, arguments, line, err);
    if (status != SINTER_OK && line->operation)
        error_append(err, "\nSee 'sinter %s --help'.", command_spelling(arena, line->operation));
    else if (status != SINTER_OK)
        error_append(err, "\nSee 'sinter --help'.");
    return status;
}

int command_main(int count, char **arguments, const char *const *self) {
    if (count == 2 && g_str_equal(arguments[1], SCHEDULER_CHILD_COMMAND))
        return scheduler_child_main();
    prepare_process();
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) out = g_string_new(NULL);
    Console console = console_make();
    if (count < 2) {
        help_append(out, arena, NULL);
        (void)fputs(out->str, stderr);
        return EXIT_USAGE;
    }
    if (count > 2 && g_str_equal(arguments[1], COMPLETION_REQUEST)) {
        completion_append(out, arena, (const char *const *)arguments + 2);
        return console_write(&console, out->str, out->len) ? EXIT_FAILED : EXIT_DONE;
    }

    CommandLine line;
    Error error;
    Status status = parse(arena, arguments, &line, &error);
    line.self = self;
    if (status == SINTER_OK)
        status = respond(&line, &console, arena, out, &error);
    if (status == SINTER_OK && console_write(&console, out->str, out->len))
        status = FAIL(&error, SINTER_IO,
                      "the command finished, but its result could not be written to standard output: %s",
                      g_strerror(console.output_error));
    // The reader has had all that it wanted, as in `sinter scan T | head`.
    if (console.output_error == EPIPE && !(line.operation == &SQL_OPERATION && status == SINTER_CANCELLED))
        return first_signal_ms || line.found_fault ? EXIT_FAILED : EXIT_DONE;
    if (status != SINTER_OK)
        report_failure(&line, &console, arena, status, &error);
    // An interrupted run may keep its finished parts, but a script must not take it for a complete one.
    if (status == SINTER_OK && (first_signal_ms || line.found_fault))
        return EXIT_FAILED;
    return exit_status(status);
}

// The link still leads to this program after an upgrade has replaced its file.
int main(int count, char **arguments) {
    return command_main(count, arguments, (const char *const[]){"/proc/self/exe", NULL});
}
