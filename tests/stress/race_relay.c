/*
 * Four threads on one kqueue. Each lane has one occurrence under way at a time, and the thread that
 * receives it causes the next. So a doubled event finds none owed, and a lost one stops its lane.
 */
#include "stress/storm.h"

LONG_SUITE(race_relay);

enum { THREADS = 4, STOP_IDENT = STORM_IDENT + 1 };

static struct lane {
    int filter;
    int mode;
    /* The rest belongs to the thread that holds the lane's event. */
    struct pair pair;
    uintptr_t ident;
    uintptr_t udata; /* grows with each change; modulo LANES it is the lane's index */
    atomic_bool is_owed;
} lanes[] = {
    {.filter = EVFILT_READ, .mode = EV_ONESHOT},   {.filter = EVFILT_READ, .mode = EV_DISPATCH},
    {.filter = EVFILT_READ, .mode = EV_CLEAR},     {.filter = EVFILT_WRITE, .mode = EV_ONESHOT},
    {.filter = EVFILT_WRITE, .mode = EV_DISPATCH}, {.filter = EVFILT_USER, .mode = EV_ONESHOT},
    {.filter = EVFILT_USER, .mode = EV_DISPATCH},  {.filter = EVFILT_USER, .mode = EV_CLEAR},
    {.filter = EVFILT_TIMER, .mode = EV_ONESHOT},  {.filter = EVFILT_TIMER, .mode = EV_DISPATCH},
};

enum { LANES = COUNT_OF(lanes) };

static atomic_long left_to_cause;
static atomic_long delivered;
static bool is_stormy;

static bool has_descriptor(const struct lane *lane)
{
    return lane->filter == EVFILT_READ || lane->filter == EVFILT_WRITE;
}

static void open_source(struct lane *lane)
{
    int ends[2];

    if (!has_descriptor(lane)) {
        lane->ident = (uintptr_t)(lane - lanes);
        return;
    }
    if (random_below(2))
        require(pipe2(ends, O_NONBLOCK) == 0);
    else
        require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    lane->pair = (struct pair){ends[0], ends[1]};
    lane->ident = (uintptr_t)ends[lane->filter == EVFILT_WRITE];
}

/* The watched end goes first, or it would have an end of file to report. */
static void close_source(const struct lane *lane)
{
    int watched = (int)lane->ident;

    require(close(watched) == 0);
    require(close(lane->pair.ours + lane->pair.theirs - watched) == 0);
}

/* Once the last step is taken another thread may have the lane, so this works from copies. */
static void cause_next(struct lane *lane, bool is_registered)
{
    bool needs_change = !is_registered || lane->mode != EV_CLEAR || lane->filter != EVFILT_READ;
    int flags = !is_registered ? EV_ADD | lane->mode : lane->mode == EV_DISPATCH ? EV_ENABLE : 0;
    struct kevent change = make_change(lane->ident, lane->filter, flags, 0, 0);
    int writer = lane->filter == EVFILT_READ ? lane->pair.theirs : -1;
    bool writes_first = random_below(2);

    if (lane->filter == EVFILT_USER)
        change.fflags = NOTE_TRIGGER;
    if (lane->filter == EVFILT_TIMER) {
        change.flags |= EV_ADD;
        change.fflags = NOTE_USECONDS;
        change.data = 1 + random_below(400);
    }
    lane->udata += needs_change ? LANES : 0;
    change = with_udata(change, lane->udata);
    lane->is_owed = true;

    if (writer >= 0 && writes_first)
        require(write(writer, "", 1) == 1);
    if (needs_change)
        require(submit(kq, change) == 0);
    if (writer >= 0 && !writes_first)
        require(write(writer, "", 1) == 1);
}

/* Now and then the lane starts afresh, after a delete or a close. */
static void carry_on(struct lane *lane)
{
    bool is_registered = lane->mode != EV_ONESHOT;
    int fate = random_below(64);
    if (fate == 0 && is_registered) {
        require(try_change(lane->ident, lane->filter, EV_DELETE, 0, 0) == 0);
        is_registered = false;
    } else if (fate == 1 && has_descriptor(lane) && !UNDER_TSAN) {
        /* The last thread may still be inside write(), which a thread sanitizer calls a race. */
        close_source(lane);
        open_source(lane);
        is_registered = false;
    }
    cause_next(lane, is_registered);
}

static void receive(const struct kevent *event)
{
    struct lane *lane = &lanes[(uintptr_t)event->udata % LANES];
    char bytes[2];

    require(atomic_exchange(&lane->is_owed, false));
    require((uintptr_t)event->udata == lane->udata && event->ident == lane->ident);
    require(event->filter == lane->filter && !(event->flags & (EV_ERROR | EV_EOF)));
    if (lane->filter == EVFILT_READ)
        require(event->data == 1 && read(lane->pair.ours, bytes, sizeof(bytes)) == 1);
    if (atomic_fetch_sub_explicit(&left_to_cause, 1, memory_order_relaxed) > 0)
        carry_on(lane);
    atomic_fetch_add_explicit(&delivered, 1, memory_order_release);
}

static void *run(void *argument)
{
    struct kevent events[4];

    for (;;) {
        int count = kevent(kq, NULL, 0, events, 1 + random_below(COUNT_OF(events)), NULL);

        require(count > 0 || (count < 0 && errno == EINTR && is_stormy));
        for (int i = 0; i < count; i++) {
            if (events[i].ident == STOP_IDENT)
                return argument;
            if (events[i].ident != STORM_IDENT)
                receive(&events[i]);
        }
    }
}

static void run_lap(long events)
{
    long goal = delivered + events;

    left_to_cause = events - LANES;
    for (int i = 0; i < LANES; i++) {
        struct lane *lane = &lanes[i];

        lane->udata = (uintptr_t)i;
        open_source(lane);
        cause_next(lane, false);
    }
    await_count(&delivered, goal, "the relay");
    for (int i = 0; i < LANES; i++) {
        if (has_descriptor(&lanes[i]))
            close_source(&lanes[i]);
        else if (lanes[i].mode != EV_ONESHOT)
            change(lanes[i].ident, lanes[i].filter, EV_DELETE, 0, 0);
    }
}

static void relay(long events)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(run, NULL);
    if (is_stormy)
        storm_start(threads, THREADS);
    do
        run_lap(events);
    while (has_time_left());
    if (is_stormy)
        storm_stop();

    change(STOP_IDENT, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    cr_log_info("%ld events", (long)delivered);
}

Test(race_relay, each_of_a_million_occurrences_comes_exactly_once)
{
    relay(UNDER_TSAN ? 100000 : 1000000);
}

Test(race_relay, and_so_it_is_in_a_storm_of_signals_and_forks)
{
    is_stormy = true;
    storm_prepare();
    relay(UNDER_TSAN ? 20000 : 100000);
    storm_check();
}
