/* A long life of registrations that come and go ends with what it began with. */
#include "stress/interposer.h"
#include "stress/stress.h"

LONG_SUITE(churn);

enum { CONNECTIONS = 32, TIMERS = 300, ROUNDS_PER_CHILD = 16 };

/* Never the same twice, so that whatever is kept for an ident adds up. */
static uintptr_t next_ident = 1;

static void await_events(int filter, int count)
{
    struct kevent events[16];

    while (count > 0) {
        int got = must(kevent(kq, NULL, 0, events, 1 + random_below(COUNT_OF(events)), &patience));

        cr_assert(got > 0 && got <= count, "%d events of filter %d, for %d", got, filter, count);
        for (int i = 0; i < got; i++)
            cr_assert_eq(events[i].filter, filter);
        count -= got;
    }
}

static void churn_connections(void)
{
    const int modes[] = {EV_CLEAR, EV_ONESHOT, EV_DISPATCH};
    struct pair pairs[CONNECTIONS];

    for (int i = 0; i < CONNECTIONS; i++) {
        pairs[i] = i % 2 ? unix_pair() : pipe_pair();
        add(pairs[i].ours, EVFILT_READ, modes[random_below(COUNT_OF(modes))]);
        add(pairs[i].theirs, EVFILT_WRITE, EV_DISPATCH);
    }
    await_events(EVFILT_WRITE, CONNECTIONS);
    for (int i = 0; i < CONNECTIONS; i++)
        put(pairs[i].theirs, 1);
    await_events(EVFILT_READ, CONNECTIONS);
    for (int i = 0; i < CONNECTIONS; i++) {
        if (random_below(2))
            change(pairs[i].theirs, EVFILT_WRITE, EV_DELETE, 0, 0);
        close(pairs[i].ours);
        close(pairs[i].theirs);
    }
}

static void churn_timers_and_user_events(void)
{
    uintptr_t first = next_ident;

    next_ident += TIMERS;
    for (uintptr_t ident = first; ident < next_ident; ident++) {
        change(ident, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, AN_HOUR + random_below(AN_HOUR));
        change(ident, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
    }
    await_events(EVFILT_USER, TIMERS);
    for (uintptr_t ident = first; ident < next_ident; ident++)
        change(ident, EVFILT_TIMER, ident % 2 ? EV_DELETE : EV_ADD, NOTE_USECONDS, 50);
    await_events(EVFILT_TIMER, TIMERS / 2);
}

static void churn_a_file(void)
{
    int file = make_file("file", 0);

    change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_DELETE, 0);
    add(file, EVFILT_READ, EV_ONESHOT);
    must(pwrite(file, "", 1, 0));
    await_events(EVFILT_READ, 1);
    must(unlink("file"));
    await_events(EVFILT_VNODE, 1);
    close(file);
}

static void churn_a_signal(void)
{
    add(SIGUSR1, EVFILT_SIGNAL, EV_ONESHOT);
    must(raise(SIGUSR1));
    await_events(EVFILT_SIGNAL, 1);
}

/* It is closed while it has registrations. */
static void churn_a_kqueue(void)
{
    struct pair pipe = pipe_pair();
    int inner = must(kqueue());

    change_on(inner, pipe.ours, EVFILT_READ, EV_ADD, 0, 0);
    change_on(inner, next_ident++, EVFILT_TIMER, EV_ADD, 0, AN_HOUR);
    change_on(inner, getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    add(inner, EVFILT_READ, EV_ONESHOT);
    put(pipe.theirs, 1);
    await_events(EVFILT_READ, 1);
    close(inner);
    close(pipe.ours);
    close(pipe.theirs);
}

static void do_nothing(void)
{
}

static void churn_a_child(void)
{
    pid_t child = start_child(do_nothing);

    change(child, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    await_events(EVFILT_PROC, 1);
    cr_assert_eq(wait_status(child), 0);
}

struct holdings {
    int descriptors;
    long blocks;
    long resident;
};

static struct holdings churn_some(void)
{
    for (int round = 0; round < ROUNDS_PER_CHILD; round++) {
        churn_connections();
        churn_timers_and_user_events();
        churn_a_file();
        churn_a_signal();
        churn_a_kqueue();
    }
    churn_a_child();

    /* Without the overrides a closed number is forgotten only when a change names it. */
    for (int fd = 0; fd < 4 * CONNECTIONS && !linkage().sees_close; fd++) {
        try_change(fd, EVFILT_READ, EV_DELETE, 0, 0);
        try_change(fd, EVFILT_WRITE, EV_DELETE, 0, 0);
        try_change(fd, EVFILT_VNODE, EV_DELETE, 0, 0);
    }
    reclaim();
    expect_quiet();
    return (struct holdings){count_descriptors(), heap_blocks(), resident_bytes()};
}

Test(churn, ends_with_the_descriptors_and_memory_that_it_began_with)
{
    enum { WARM_UPS = 6, SHORT_RUN = 10, ALLOCATOR_SLACK = 1 << 20 };
    struct holdings start;
    struct holdings end;
    long runs = 0;

    signal(SIGUSR1, SIG_IGN);
    /* The library keeps a little for each descriptor number that it has seen. */
    for (int i = 0; i < WARM_UPS; i++)
        start = churn_some();
    do {
        end = churn_some();
        cr_assert_eq(end.descriptors, start.descriptors);
        cr_assert(end.blocks <= start.blocks, "%ld blocks from %ld", end.blocks, start.blocks);
    } while (++runs < SHORT_RUN || has_time_left());

    cr_log_info("%ld rounds: descriptors %d to %d, blocks %ld to %ld, resident bytes %ld to %ld",
                runs * ROUNDS_PER_CHILD, start.descriptors, end.descriptors, start.blocks,
                end.blocks, start.resident, end.resident);
    cr_assert(UNDER_SANITIZER || end.resident <= start.resident + ALLOCATOR_SLACK);
}
