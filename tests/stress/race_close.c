/* Taking a registration or a kqueue away while other threads use it. */
#include "stress/stress.h"

LONG_SUITE(race_close);

enum { OWNERS = 2, SCANNERS = 2, STOP_IDENT = 1000000 };

/* An owner's udata counts up in steps of OWNERS. All up to this one have been taken away. */
static atomic_uintptr_t retired[OWNERS];
static atomic_long events_seen;

static void *scan(void *timeout)
{
    struct kevent events[2 * OWNERS];

    for (;;) {
        uintptr_t retired_before[OWNERS];

        for (int i = 0; i < OWNERS; i++)
            retired_before[i] = retired[i];
        int count = kevent(kq, NULL, 0, events, COUNT_OF(events), timeout);
        require(count > 0 || (count == 0 && timeout != NULL));
        for (int i = 0; i < count; i++) {
            uintptr_t udata = (uintptr_t)events[i].udata;

            if (events[i].ident == STOP_IDENT)
                return NULL;
            require(udata > retired_before[udata % OWNERS]);
            events_seen++;
        }
        sched_yield();
    }
}

enum removal { BY_DELETE, BY_DISABLE, BY_CLOSE, BY_DUP2, REMOVALS };

/* What is added is ready for good, and a copy keeps its file open after the removal. */
static void add_and_remove(atomic_uintptr_t *mine)
{
    const int filters[] = {EVFILT_READ, EVFILT_WRITE, EVFILT_USER, EVFILT_TIMER};
    int filter = filters[random_below(COUNT_OF(filters))];
    bool has_descriptor = filter == EVFILT_READ || filter == EVFILT_WRITE;
    /* A thread sanitizer calls a close() during another thread's scan a race. */
    enum removal removal = random_below(has_descriptor && !UNDER_TSAN ? REMOVALS : BY_CLOSE);
    uintptr_t udata = *mine + OWNERS;
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "", 1) == 1);
    int fd = dup(ends[0]);
    struct kevent change = make_change(fd, filter, EV_ADD, 0, 0);
    change.fflags = filter == EVFILT_USER    ? NOTE_TRIGGER
                    : filter == EVFILT_TIMER ? NOTE_NSECONDS
                                             : 0;
    require(submit(kq, with_udata(change, udata)) == 0);
    if (random_below(2))
        sched_yield();

    if (removal == BY_CLOSE)
        require(close(fd) == 0);
    else if (removal == BY_DUP2)
        require(dup2(ends[1], fd) == fd);
    else
        require(try_change(fd, filter,
                           EV_KEEPUDATA | (removal == BY_DELETE ? EV_DELETE : EV_DISABLE), 0,
                           0) == 0);
    *mine = udata;
    if (random_below(2))
        sched_yield();

    if (removal == BY_DISABLE)
        require(try_change(fd, filter, EV_DELETE, 0, 0) == 0);
    if (removal != BY_CLOSE)
        close(fd);
    close(ends[0]);
    close(ends[1]);
}

static void *own(void *mine)
{
    enum { ROUNDS = 5000, ENOUGH_EVENTS = 1000 };

    for (long round = 0; round < ROUNDS || events_seen < ENOUGH_EVENTS || has_time_left(); round++)
        add_and_remove(mine);
    return NULL;
}

Test(race_close, no_udata_comes_from_a_scan_begun_after_its_delete_or_close)
{
    struct timespec no_wait = at_once;
    pthread_t scanners[SCANNERS] = {start_thread(scan, NULL), start_thread(scan, &no_wait)};
    pthread_t owners[OWNERS];

    for (int i = 0; i < OWNERS; i++) {
        retired[i] = (uintptr_t)i;
        owners[i] = start_thread(own, &retired[i]);
    }
    for (int i = 0; i < OWNERS; i++)
        join_thread(owners[i]);
    expect_quiet();
    change(STOP_IDENT, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    for (int i = 0; i < SCANNERS; i++)
        join_thread(scanners[i]);
}

static pthread_barrier_t in_step;
static int contested;
static atomic_int arrived;
static atomic_int closes_that_worked;

static void close_contested(void)
{
    /* A barrier alone would let one thread be done before the other has woken. */
    arrived++;
    while (arrived % 2 != 0)
        sched_yield();
    if (close(contested) == 0)
        closes_that_worked++;
    else
        require(errno == EBADF);
    pthread_barrier_wait(&in_step);
}

static void *close_each_round(void *argument)
{
    for (pthread_barrier_wait(&in_step); contested >= 0; pthread_barrier_wait(&in_step))
        close_contested();
    return argument;
}

static void close_twice_at_once(int fd)
{
    contested = fd;
    closes_that_worked = 0;
    pthread_barrier_wait(&in_step);
    close_contested();
    cr_assert_eq(closes_that_worked, 1);
}

static void contest_a_watched_descriptor(void)
{
    struct pair sockets = unix_pair();
    int copy = must(dup(sockets.ours));

    put(sockets.theirs, 1);
    add(copy, EVFILT_READ, 0);
    add(copy, EVFILT_WRITE, 0);
    close_twice_at_once(copy);
    expect_quiet();
    expect_failure(try_change(copy, EVFILT_READ, EV_DELETE, 0, 0), EBADF);
    close(sockets.ours);
    close(sockets.theirs);
}

/* If both closes counted, the kqueue would end while it still has a number. */
static void contest_one_number_of_a_kqueue(void)
{
    int queue = must(kqueue());
    int copy = must(dup(queue));

    change_on(queue, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    close_twice_at_once(queue);
    expect_event_on(copy, 1, EVFILT_USER, 0, 0, 0);
    close_twice_at_once(copy);
    expect_failure(submit(copy, make_change(1, EVFILT_USER, EV_DELETE, 0, 0)), EBADF);
}

Test(race_close, of_two_threads_that_close_one_number_one_succeeds)
{
    enum { ROUNDS = 1000 };

    needs(!UNDER_TSAN, "this is a race by design");
    reclaim();
    int descriptors = count_descriptors();
    pthread_barrier_init(&in_step, NULL, 2);
    pthread_t rival = start_thread(close_each_round, NULL);

    for (long round = 0; round < ROUNDS || has_time_left(); round++) {
        contest_a_watched_descriptor();
        contest_one_number_of_a_kqueue();
    }
    contested = -1;
    pthread_barrier_wait(&in_step);
    join_thread(rival);
    reclaim();
    cr_assert_eq(count_descriptors(), descriptors);
}

static atomic_bool has_moved_enough;

static void *trigger_and_collect(void *argument)
{
    const struct kevent trigger = make_change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    struct kevent event;

    while (!has_moved_enough) {
        if (submit(kq, trigger) != 0 || kevent(kq, NULL, 0, &event, 1, &at_once) != 1)
            return &kq;
    }
    return argument;
}

Test(race_close, a_file_that_takes_a_private_number_gets_none_of_the_librarys_writes)
{
    const int64_t end = uptime() + 2000 * MS;
    struct pair pipe = pipe_pair();

    needs(linkage().sees_close && !UNDER_TSAN, "the private descriptors are not protected");
    add(1, EVFILT_USER, EV_CLEAR);
    pthread_t thread = start_thread(trigger_and_collect, NULL);
    while (uptime() < end) {
        int fd = must(dup2(pipe.theirs, find_eventfd()));

        usleep(20);
        close(fd);
    }
    has_moved_enough = true;
    cr_assert_null(join_thread(thread));
    cr_assert_not(is_readable(pipe.ours));
}
