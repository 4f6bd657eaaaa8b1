// A child's process: its start, its signals and its end.
#include "server/upkeep/child/child.h"
#include "server/upkeep/scheduler.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NICENESS = 10, EXIT_USAGE = 2 };

// A signal handler can reach nothing but globals.
static Child child;

static void on_signal(G_GNUC_UNUSED int number) {
    child_stop(&child);
}

// The server's end of the socket closes however the server ends. Commits are atomic, so dying is safe.
static void *die_with_server(void *socket) {
    struct pollfd hangup = {GPOINTER_TO_INT(socket), POLLRDHUP};
    while (poll(&hangup, 1, -1) <= 0)
        continue;
    kill(getpgrp() == getpid() ? 0 : getpid(), SIGKILL);
    return NULL;
}

// Returns the socket, which what this process starts in turn does not get.
static int prepare_process(void) {
    int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    prctl(PR_SET_NAME, "sinter-child");
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    // When the machine runs out of memory, the kernel is to take us rather than the server.
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        (void)fputs("1000", score);
        (void)fclose(score);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGTTOU, SIG_IGN); // to the server's terminal we are in the background
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    g_thread_unref(g_thread_new("sinter-lifeline", die_with_server, GINT_TO_POINTER(socket)));
    return socket;
}

int scheduler_child_main(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        (void)fputs("sinter: " SCHEDULER_CHILD_COMMAND " is only for `sinter serve` to start\n", stderr);
        return EXIT_USAGE;
    }
    child.socket = prepare_process();
    // The socket stays open until the process is gone, which is how the server learns of that.
    child.answers = fdopen(fcntl(child.socket, F_DUPFD_CLOEXEC, 0), "r");
    if (!child.answers)
        _exit(EXIT_FAILURE);
    child_serve(&child);
    (void)fclose(child.answers);
    return EXIT_SUCCESS;
}
