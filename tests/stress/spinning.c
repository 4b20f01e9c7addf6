/* A wait of a second with nothing to report makes a handful of system calls. */
#include "stress/interposer.h"
#include "stress/stress.h"

#include <limits.h>

SUITE(spinning);

/* Each case has a thread, so that all of them take one second together. */
struct idle_case {
    const char *name;
    void (*arrange)(void);
    long most_calls;
    int queue;
    int result;
    long calls;
    char made[256];
};

enum { HANDFUL = 14, FEW_DOZEN = 84 };

static struct pair readable_sockets(void)
{
    struct pair sockets = unix_pair();

    put(sockets.theirs, 1);
    return sockets;
}

static void nothing_registered(void)
{
}

static void every_filter_idle(void)
{
    struct pair sockets = tcp_pair();
    struct pair pipe = pipe_pair();
    int file = make_file("idle", 0);

    fill(pipe.theirs);
    add(sockets.ours, EVFILT_READ, 0);
    add(pipe.theirs, EVFILT_WRITE, 0);
    add(file, EVFILT_READ, 0);
    add(1, EVFILT_USER, 0);
    add(must(kqueue()), EVFILT_READ, 0);
    change(sockets.ours, EVFILT_EXCEPT, EV_ADD, NOTE_OOB, 0);
    change(file, EVFILT_VNODE, EV_ADD, NOTE_DELETE, 0);
    change(1, EVFILT_TIMER, EV_ADD, 0, AN_HOUR);
    change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
}

static void disabled(void)
{
    struct pair sockets = readable_sockets();

    add(sockets.ours, EVFILT_READ, EV_DISABLE);
    add(sockets.ours, EVFILT_WRITE, EV_DISABLE);
    change(1, EVFILT_TIMER, EV_ADD | EV_DISABLE, NOTE_USECONDS, 1);
    change(1, EVFILT_USER, EV_ADD | EV_DISABLE, NOTE_TRIGGER, 0);
    close(sockets.theirs);
}

static void delivered_already(void)
{
    struct kevent events[4];

    add(readable_sockets().ours, EVFILT_READ, EV_CLEAR);
    add(readable_sockets().ours, EVFILT_READ, EV_DISPATCH);
    add(readable_sockets().ours, EVFILT_WRITE, EV_CLEAR);
    add(readable_sockets().ours, EVFILT_WRITE, EV_ONESHOT);
    cr_assert_eq(collect(kq, events, COUNT_OF(events)), 4);
}

static void edges_that_never_come(void)
{
    struct pair unread = pipe_pair();
    struct kevent events[3];

    put(unread.theirs, 10);
    add(unread.ours, EVFILT_READ, EV_CLEAR);
    add(pipe_pair().theirs, EVFILT_WRITE, EV_CLEAR);
    add(tcp_pair().ours, EVFILT_WRITE, EV_CLEAR);
    change(unix_pair().ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, INT32_MAX);
    cr_assert_eq(collect(kq, events, COUNT_OF(events)), 3);
    /* Each call takes at least one step of each back-off. */
    for (int i = 0; i < 6; i++)
        expect_quiet_for(260);
}

static void deleted(void)
{
    struct pair sockets = readable_sockets();

    for (int filter = EVFILT_READ; filter >= EVFILT_WRITE; filter--) {
        add(sockets.ours, filter, 0);
        change(sockets.ours, filter, EV_DELETE, 0, 0);
    }
    close(sockets.theirs);
}

/* A copy keeps the file open. The number is high, so that no later case takes it. */
static int add_copy_both_ways(void)
{
    static int next_number = 500;
    int copy = must(fcntl(readable_sockets().ours, F_DUPFD, next_number++));

    add(copy, EVFILT_READ, 0);
    add(copy, EVFILT_WRITE, 0);
    return copy;
}

static void closed(void)
{
    close(add_copy_both_ways());
}

static void closed_unseen(void)
{
    close_raw(add_copy_both_ways());
}

static void closed_unseen_after_the_sets_were_moved(void)
{
    if (linkage().sees_close) {
        /* A kqueue's own descriptors follow it. */
        for (int fd = kq + 1; fd <= kq + 3; fd++)
            must(dup2(STDERR_FILENO, fd));
    }
    closed_unseen();
}

static void below_a_read_mark(void)
{
    const int mark = 10;
    struct pair sockets = readable_sockets();

    change(readable_sockets().ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, mark);
    must(setsockopt(sockets.ours, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)));
    add(sockets.ours, EVFILT_READ, 0);
}

static void never_connected(void)
{
    int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));

    add(fd, EVFILT_READ, 0);
    add(fd, EVFILT_WRITE, 0);
}

static void below_a_write_mark(void)
{
    change(unix_pair().ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, INT32_MAX);
}

static void *wait_a_second(void *argument)
{
    const struct timespec second = {1, 0};
    struct idle_case *idle = argument;
    struct kevent event;

    idle->result = kevent(idle->queue, NULL, 0, &event, 1, &second);
    idle->calls = system_calls();
    snprintf(idle->made, sizeof(idle->made), "%s", calls_per_round(1));
    return NULL;
}

#define CASE(function, most)                                                                       \
    {                                                                                              \
        .name = #function, .arrange = function, .most_calls = most                                 \
    }

Test(spinning, nothing_that_is_not_an_event_keeps_a_waiter_busy)
{
    struct idle_case cases[] = {
        CASE(closed_unseen_after_the_sets_were_moved, HANDFUL),
        CASE(nothing_registered, HANDFUL),
        CASE(every_filter_idle, HANDFUL + 3),
        CASE(disabled, HANDFUL),
        CASE(delivered_already, HANDFUL),
        CASE(edges_that_never_come, 2L * HANDFUL),
        CASE(deleted, HANDFUL),
        CASE(closed, HANDFUL),
        CASE(closed_unseen, HANDFUL),
        CASE(below_a_read_mark, HANDFUL),
        CASE(never_connected, HANDFUL),
        CASE(below_a_write_mark, FEW_DOZEN),
    };
    pthread_t threads[COUNT_OF(cases)];

    for (int i = 0; i < COUNT_OF(cases); i++) {
        cases[i].queue = kq = must(kqueue());
        cases[i].arrange();
        /* The first look learns what each descriptor is, once. */
        expect_quiet();
    }
    for (int i = 0; i < COUNT_OF(cases); i++)
        threads[i] = start_thread(wait_a_second, &cases[i]);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const struct idle_case *idle = &cases[i];

        join_thread(threads[i]);
        cr_log_info("%s: %ld (%s)", idle->name, idle->calls, idle->made);
        cr_expect(idle->result == 0 && idle->calls <= idle->most_calls, "%s: gave %d after %s",
                  idle->name, idle->result, idle->made);
    }
}

Test(spinning, a_blocked_signal_that_is_never_fetched_does_not_keep_a_waiter_busy)
{
    struct idle_case idle = {.queue = kq};
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    add(SIGHUP, EVFILT_SIGNAL, 0);
    for (int has_proc = 1; has_proc >= 0; has_proc--) {
        if (!has_proc)
            limit_descriptors(STDERR_FILENO + 1);
        must(sigqueue(getpid(), SIGHUP, (union sigval){0}));
        expect_event(SIGHUP, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
        expect_quiet();
        calls_forget();
        wait_a_second(&idle);
        cr_log_info("%ld (%s)", idle.calls, idle.made);
        cr_expect(idle.result == 0 && idle.calls <= (has_proc ? 2 * HANDFUL : 3 * FEW_DOZEN),
                  "gave %d after %s", idle.result, idle.made);
    }
}

/* Most of these calls meet no other writer's deadline, and the cheapest shows what a call adds. */
Test(spinning, a_new_stalled_writer_makes_a_call_look_at_few_of_the_others)
{
    enum { WRITERS = 200, MARK = 2048 };
    long fewest = LONG_MAX;
    int fd = -1;

    for (int i = 0; i < WRITERS; i++) {
        fill(fd = unix_pair().ours);
        change(fd, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, MARK);
    }
    expect_quiet_for(100);
    for (int i = 0; i < 50; i++) {
        calls_forget();
        change(fd, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, MARK);
        expect_quiet_for(2);
        fewest = calls_to("getsockopt") < fewest ? calls_to("getsockopt") : fewest;
    }
    cr_log_info("%ld looks", fewest);
    cr_assert_leq(fewest, 32);
}
