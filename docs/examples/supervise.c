/*
 * supervise milliseconds command [argument ...]: runs the command and passes SIGHUP, SIGINT and
 * SIGTERM on to it. When the time is up it gets SIGTERM, and after as long again SIGKILL.
 *
 * The exit status is the command's, or 128 plus the signal that ended it.
 */
#include <sys/types.h>

#include <sys/event.h>
#include <sys/wait.h>

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int passed_on[] = {SIGHUP, SIGINT, SIGTERM};

static int add(int kq, int ident, short filter, unsigned int fflags, int64_t data)
{
    struct kevent change;

    EV_SET(&change, ident, filter, EV_ADD, fflags, data, NULL);
    return kevent(kq, &change, 1, NULL, 0, NULL);
}

/* The signals are blocked rather than ignored, so one that reaches the child early waits for it. */
static pid_t start(int kq, char *command[])
{
    sigset_t blocked;
    sigset_t original;

    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof(passed_on) / sizeof(passed_on[0]); i++) {
        sigaddset(&blocked, passed_on[i]);
        if (add(kq, passed_on[i], EVFILT_SIGNAL, 0, 0) == -1)
            err(1, "EVFILT_SIGNAL");
    }
    sigprocmask(SIG_BLOCK, &blocked, &original);

    pid_t child = fork();

    if (child == -1)
        err(1, "fork");
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &original, NULL);
        execvp(command[0], command);
        warn("%s", command[0]);
        _exit(127);
    }
    return child;
}

/* Returns 0 once the child has exited, or -1 with errno set. */
static int supervise(int kq, pid_t child, long milliseconds)
{
    int next_signal = SIGTERM;
    struct kevent event;

    if (add(kq, child, EVFILT_PROC, NOTE_EXIT, 0) == -1 ||
        add(kq, 0, EVFILT_TIMER, 0, milliseconds) == -1)
        return -1;

    while (kevent(kq, NULL, 0, &event, 1, NULL) == 1) {
        switch (event.filter) {
        case EVFILT_SIGNAL:
            kill(child, (int)event.ident);
            break;
        case EVFILT_TIMER:
            warnx("out of time");
            kill(child, next_signal);
            next_signal = SIGKILL;
            break;
        default:
            return 0;
        }
    }
    return -1;
}

int main(int argc, char *argv[])
{
    char *end = NULL;
    long milliseconds = argc > 2 ? strtol(argv[1], &end, 10) : 0;

    if (milliseconds <= 0 || *end != '\0')
        errx(2, "usage: supervise milliseconds command [argument ...]");

    int kq = kqueue();
    if (kq == -1)
        err(1, "kqueue");

    pid_t child = start(kq, &argv[2]);
    int status;

    if (supervise(kq, child, milliseconds) == -1) {
        warn("kevent");
        kill(child, SIGKILL);
    }
    /* NOTE_EXIT does not reap, which is why the pid was safe to signal until now. */
    if (waitpid(child, &status, 0) == -1)
        err(1, "waitpid");
    close(kq);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
