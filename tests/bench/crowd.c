#include "bench/crowd.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/event.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { AN_HOUR = 3600 * 1000, FIRST_MEMBER = 100 /* as an ident */ };

#define OK(call) or_exit((long)(call), #call)

static int kq, inner, pair[2], log_file, watched_file, other_file, own_pidfd;
static int departed;  /* from the crowd, since it last settled */
static int above_all; /* the descriptors that are open */

/* musl has none, nor has glibc before 2.34. */
#pragma weak closefrom
void closefrom(int); // NOLINT(readability-*)

static int or_exit(long result, const char *call)
{
    if (result < 0)
        err(1, "%s", call);
    return (int)result;
}

static void change_in(int queue, int ident, short filter, unsigned short flags, unsigned int fflags,
                      int data)
{
    struct kevent entry;

    EV_SET(&entry, ident, filter, flags, fflags, data, NULL);
    if (kevent(queue, &entry, 1, NULL, 0, NULL) < 0)
        err(1, "filter %d, flags %#x", filter, flags);
}

static int watch(int ident, short filter, unsigned short flags, unsigned int fflags, int data)
{
    change_in(kq, ident, filter, EV_ADD | flags, fflags, data);
    return ident;
}

static void unwatch(int ident, short filter)
{
    change_in(kq, ident, filter, EV_DELETE, 0, 0);
}

/* One event of `filter`, or none for 0. */
static void collect_from(int queue, short filter)
{
    static const struct timespec at_once = {0, 0};
    struct kevent events[2];
    int count = OK(kevent(queue, NULL, 0, events, 2, &at_once));

    if (count != (filter != 0) || (count > 0 && events[0].filter != filter))
        errx(1, "%d events, where filter %d was expected", count, filter);
}

static int open_file(int number)
{
    char name[32];

    snprintf(name, sizeof(name), "file%d", number);
    return OK(open(name, O_RDWR | O_CREAT | O_TRUNC, 0600));
}

static int open_socket(void)
{
    return OK(socket(AF_UNIX, SOCK_DGRAM, 0));
}

void crowd_start(void)
{
    kq = OK(kqueue());
    inner = watch(OK(kqueue()), EVFILT_READ, 0, 0, 0);
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    watch(pair[0], EVFILT_READ, 0, 0, 0);
    log_file = watch(open_file(-1), EVFILT_READ, 0, 0, 0);
    watched_file = watch(open_file(-2), EVFILT_VNODE, EV_CLEAR, NOTE_WRITE, 0);
    other_file = open_file(-3);
    own_pidfd = OK(syscall(SYS_pidfd_open, getpid(), 0));
    signal(SIGUSR1, SIG_IGN);
    watch(SIGUSR1, EVFILT_SIGNAL, 0, 0, 0);
    watch(0, EVFILT_USER, EV_CLEAR, 0, 0);
    change_in(inner, 0, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0);
}

/* Operations */

static void wait_for_nothing(void)
{
    collect_from(kq, 0);
}

static void read_a_socket(void)
{
    char byte = 0;

    OK(write(pair[1], &byte, 1));
    collect_from(kq, EVFILT_READ);
    OK(read(pair[0], &byte, 1));
}

static void read_a_file(void)
{
    OK(pwrite(log_file, "", 1, lseek(log_file, 0, SEEK_CUR)));
    collect_from(kq, EVFILT_READ);
    OK(lseek(log_file, 0, SEEK_END));
    collect_from(kq, 0);
}

static void read_a_kqueue(void)
{
    change_in(inner, 0, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    collect_from(kq, EVFILT_READ);
    collect_from(inner, EVFILT_USER);
}

static void write_once(void)
{
    watch(pair[0], EVFILT_WRITE, EV_ONESHOT, 0, 0);
    collect_from(kq, EVFILT_WRITE);
}

static void change_a_file(void)
{
    OK(pwrite(watched_file, "", 1, 0));
    collect_from(kq, EVFILT_VNODE);
}

static void send_a_signal(void)
{
    OK(kill(getpid(), SIGUSR1));
    collect_from(kq, EVFILT_SIGNAL);
}

static void expire_a_timer(void)
{
    watch(0, EVFILT_TIMER, EV_ONESHOT, 0, 0);
    collect_from(kq, EVFILT_TIMER);
}

static void trigger_a_user_event(void)
{
    change_in(kq, 0, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    collect_from(kq, EVFILT_USER);
}

#define ADD_AND_DELETE(name, ident, filter, fflags, data)                                          \
    static void name(void)                                                                         \
    {                                                                                              \
        unwatch(watch(ident, filter, 0, fflags, data), filter);                                    \
    }

ADD_AND_DELETE(add_except, pair[0], EVFILT_EXCEPT, NOTE_OOB, 0)
ADD_AND_DELETE(add_vnode, other_file, EVFILT_VNODE, NOTE_WRITE, 0)
ADD_AND_DELETE(add_signal, SIGWINCH, EVFILT_SIGNAL, 0, 0)
ADD_AND_DELETE(add_timer, 0, EVFILT_TIMER, 0, AN_HOUR / 2)
ADD_AND_DELETE(add_proc, getpid(), EVFILT_PROC, NOTE_EXIT, 0)
ADD_AND_DELETE(add_procdesc, own_pidfd, EVFILT_PROCDESC, NOTE_EXIT, 0)
ADD_AND_DELETE(add_fs, 0, EVFILT_FS, 0, 0)

static void close_a_socket(void)
{
    OK(close(watch(open_socket(), EVFILT_READ, 0, 0, 0)));
}

static void close_a_kqueue(void)
{
    OK(close(OK(kqueue())));
}

static void close_the_rest(void)
{
    if (closefrom != NULL)
        closefrom(above_all);
}

static void reap(int child)
{
    if (child == 0)
        _exit(0);
    OK(waitpid(child, NULL, 0));
}

static void fork_a_child(void)
{
    reap(OK(fork()));
}

/* It runs no handlers, so it shows how much of a fork() is Linux's. */
static void clone_a_child(void)
{
    int child = OK(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));

    if (child == 0)
        syscall(SYS_exit_group, 0);
    reap(child);
}

const struct operation operations[] = {
    {"nothing ready", wait_for_nothing},
    {"READ, socket", read_a_socket},
    {"READ, file", read_a_file},
    {"READ, kqueue", read_a_kqueue},
    {"WRITE, one-shot", write_once},
    {"EXCEPT, add and delete", add_except},
    {"VNODE, event", change_a_file},
    {"VNODE, add and delete", add_vnode},
    {"SIGNAL, event", send_a_signal},
    {"SIGNAL, add and delete", add_signal},
    {"TIMER, event", expire_a_timer},
    {"TIMER, add and delete", add_timer},
    {"USER, event", trigger_a_user_event},
    {"PROC, add and delete", add_proc},
    {"PROCDESC, add and delete", add_procdesc},
    {"FS, add and delete", add_fs},
    {"close(), watched socket", close_a_socket},
    {"closefrom()", close_the_rest},
    {"kqueue() and close()", close_a_kqueue},
    {"fork()", fork_a_child},
    {"fork(), Linux's part", clone_a_child},
    {0},
};

static int highest_descriptor(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int highest = 0;

    if (listing == NULL)
        err(1, "/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing)) != NULL;)
        highest = (int)strtol(entry->d_name, NULL, 10);
    closedir(listing);
    return highest;
}

void crowd_settle(void)
{
    /* The operations open some more. */
    above_all = highest_descriptor() + 32;
    /* Without the overrides, each scan finds a few of the files that have been closed. */
    for (; departed > 0; departed--)
        wait_for_nothing();
    for (int i = 0; operations[i].name != NULL; i++)
        operations[i].run();
}

/* Crowds */

static void leave_by_close(int fd)
{
    OK(close(fd));
}

#define JOIN(name, ident, filter, fflags, data)                                                    \
    static int name(int member)                                                                    \
    {                                                                                              \
        (void)member;                                                                              \
        return watch(ident, filter, 0, fflags, data);                                              \
    }
#define LEAVE(name, filter)                                                                        \
    static void name(int ident)                                                                    \
    {                                                                                              \
        unwatch(ident, filter);                                                                    \
    }

JOIN(join_read, open_socket(), EVFILT_READ, 0, 0)
JOIN(join_except, open_socket(), EVFILT_EXCEPT, NOTE_OOB, 0)
JOIN(join_file, open_file(member), EVFILT_READ, 0, 0)
JOIN(join_vnode, open_file(member), EVFILT_VNODE, NOTE_WRITE, 0)
JOIN(join_timer, FIRST_MEMBER + member, EVFILT_TIMER, 0, AN_HOUR + member)
JOIN(join_user, FIRST_MEMBER + member, EVFILT_USER, 0, 0)
JOIN(join_procdesc, OK(syscall(SYS_pidfd_open, getppid(), 0)), EVFILT_PROCDESC, NOTE_EXIT, 0)
JOIN(join_nested, OK(kqueue()), EVFILT_READ, 0, 0)
LEAVE(leave_timer, EVFILT_TIMER)
LEAVE(leave_user, EVFILT_USER)

static int join_write(int member)
{
    int fd = watch(open_socket(), EVFILT_WRITE, EV_CLEAR, 0, 0);

    (void)member;
    collect_from(kq, EVFILT_WRITE);
    return fd;
}

__attribute__((no_sanitize("address", "thread"))) static int sleep_until_killed(void *unused)
{
    (void)unused;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    return (int)syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

/* It shares our memory and descriptors, so that ten thousand are quickly made. */
static int join_proc(int member)
{
    static _Alignas(16) char stacks[LARGEST_CROWD][8192];
    int child = OK(clone(sleep_until_killed, stacks[member] + sizeof(stacks[0]),
                         CLONE_VM | CLONE_FILES | SIGCHLD, NULL));

    return watch(child, EVFILT_PROC, 0, NOTE_EXIT, 0);
}

static void leave_proc(int child)
{
    unwatch(child, EVFILT_PROC);
    OK(kill(child, SIGKILL));
}

static int join_kqueue(int member)
{
    (void)member;
    return OK(kqueue());
}

/* A process has few signals, so this crowd is of kqueues that watch the one of add_signal(). */
static int join_signal(int member)
{
    int queue = join_kqueue(member);

    change_in(queue, SIGWINCH, EVFILT_SIGNAL, EV_ADD, 0, 0);
    return queue;
}

const struct crowd crowds[] = {
    {"READ", 1, join_read, leave_by_close},
    {"WRITE", 1, join_write, leave_by_close},
    {"EXCEPT", 1, join_except, leave_by_close},
    {"files", 1, join_file, leave_by_close},
    {"VNODE", 1, join_vnode, leave_by_close},
    {"TIMER", 0, join_timer, leave_timer},
    {"USER", 0, join_user, leave_user},
    {"PROC", 1, join_proc, leave_proc},
    {"PROCDESC", 1, join_procdesc, leave_by_close},
    {"SIGNAL", 7, join_signal, leave_by_close},
    {"kqueues", 5, join_kqueue, leave_by_close},
    {"nested", 5, join_nested, leave_by_close},
    {0},
};

void crowd_resize(const struct crowd *crowd, int size)
{
    static int idents[LARGEST_CROWD];
    static int members;
    const int before = members;

    for (; members < size; members++)
        idents[members] = crowd->join(members);
    for (; members > size; departed++)
        crowd->leave(idents[--members]);
    /* All together, as a busy machine would keep us waiting for each. */
    for (int member = size; member < before && crowd->leave == leave_proc; member++)
        reap(idents[member]);
}
