#include "fuzz/targets.h"

#include "fuzz/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum target {
    FIRST_QUEUE,
    SECOND_QUEUE,
    THIRD_QUEUE,
    PIPE_READER,
    PIPE_WRITER,
    STREAM,
    STREAM_PEER,
    DATAGRAMS,
    DATAGRAMS_PEER,
    UNCONNECTED,
    COUNTER,
    REGULAR_FILE,
    DIRECTORY,
    PATH_ONLY,
    SLEEPER_PIDFD,
    ZOMBIE_PIDFD,
    TARGETS,
};
enum process { SELF, SLEEPER, ZOMBIE, PROCESSES };

/* Linux gives out no pid this high, and this process never opens so many descriptors. */
#define IMPOSSIBLE (UINT32_C(1) << 23)

static int descriptors[TARGETS]; /* -1 once closed */
static pid_t processes[PROCESSES];
static int directory;

static pid_t start_process(enum process which)
{
    pid_t child = fork();

    insist(child >= 0);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (which == SLEEPER && getppid() == processes[SELF])
        pause();
    _exit(7);
}

void targets_start(void)
{
    const char *temporary = getenv("TMPDIR");
    char path[4096];
    siginfo_t status;

    signal(SIGPIPE, SIG_IGN);
    processes[SELF] = getpid();
    processes[SLEEPER] = start_process(SLEEPER);
    processes[ZOMBIE] = start_process(ZOMBIE);
    insist(waitid(P_PID, (id_t)processes[ZOMBIE], &status, WEXITED | WNOWAIT) == 0);

    /* Removed at once, so that a crash leaves nothing behind. */
    snprintf(path, sizeof(path), "%s/splitkq-XXXXXX", temporary != NULL ? temporary : "/tmp");
    insist(mkdtemp(path) != NULL);
    directory = open(path, O_RDONLY | O_DIRECTORY);
    insist(directory >= 0 && rmdir(path) == 0);
}

void targets_finish(void)
{
    kill(processes[SLEEPER], SIGKILL);
    waitpid(processes[SLEEPER], NULL, 0);
    waitpid(processes[ZOMBIE], NULL, 0);
    close(directory);
}

void targets_open(void)
{
    char path[64];

    for (int i = FIRST_QUEUE; i <= THIRD_QUEUE; i++) {
        descriptors[i] = kqueuex(i == THIRD_QUEUE ? KQUEUE_NOCOUNT : 0);
        insist(descriptors[i] >= 0);
    }
    insist(pipe2(&descriptors[PIPE_READER], O_NONBLOCK) == 0);
    insist(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, &descriptors[STREAM]) == 0);
    insist(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, &descriptors[DATAGRAMS]) == 0);
    descriptors[UNCONNECTED] = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    descriptors[COUNTER] = eventfd(0, EFD_NONBLOCK);
    descriptors[REGULAR_FILE] = memfd_create("target", 0);
    descriptors[DIRECTORY] = dup(directory);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptors[REGULAR_FILE]);
    descriptors[PATH_ONLY] = open(path, O_PATH);
    /* Where these fail, as under valgrind, they count as closed. */
    descriptors[SLEEPER_PIDFD] = (int)syscall(SYS_pidfd_open, processes[SLEEPER], 0);
    descriptors[ZOMBIE_PIDFD] = (int)syscall(SYS_pidfd_open, processes[ZOMBIE], 0);
}

static void close_target(int target)
{
    insist(descriptors[target] < 0 || close(descriptors[target]) == 0);
    descriptors[target] = -1;
}

void targets_close(void)
{
    for (int target = 0; target < TARGETS; target++)
        close_target(target);
}

int choose_queue(int choice)
{
    static const int impossible[] = {-1, INT32_MIN, INT32_MAX, IMPOSSIBLE};

    if (choice < 240)
        return descriptors[choice < 160 ? FIRST_QUEUE : SECOND_QUEUE + choice % 2];
    return choice < 252 ? descriptors[choice - 240] : impossible[choice - 252];
}

/* The high half stays, and the low half is safe even if the library drops the high one. */
static uintptr_t confined(uintptr_t ident, const int *own, uint32_t count)
{
    uint32_t low = (uint32_t)ident;

    return low >= IMPOSSIBLE ? ident : ident - low + (uint32_t)own[low % count];
}

void confine(struct kevent *change)
{
    switch (change->filter) {
    case EVFILT_TIMER:
    case EVFILT_USER:
    case EVFILT_SIGNAL:
    case EVFILT_FS:
        break;
    case EVFILT_PROC:
        change->ident = confined(change->ident, processes, PROCESSES);
        break;
    case EVFILT_PROCDESC:
        /* It refuses all but pidfds, so it gets one of those half the time. */
        change->ident = change->ident & 2 ? confined(change->ident, descriptors, TARGETS)
                                          : confined(change->ident, &descriptors[SLEEPER_PIDFD], 2);
        break;
    default:
        change->ident = confined(change->ident, descriptors, TARGETS);
    }
}

/* Whether these work does not matter. */
void disturb(int choice)
{
    int target = choice % TARGETS;
    uint64_t word = 1;
    ssize_t ignored = 0;

    switch (choice / TARGETS % 8) {
    case 0:
        close_target(target);
        break;
    case 1:
        shutdown(descriptors[target], choice >= 128 ? SHUT_WR : SHUT_RD);
        break;
    case 2:
        ignored = read(descriptors[target], &word, sizeof(word));
        break;
    case 3:
        raise(SIGURG);
        break;
    default:
        ignored = write(descriptors[target], &word, sizeof(word));
    }
    (void)ignored;
}
