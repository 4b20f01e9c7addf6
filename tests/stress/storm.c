#include "stress/storm.h"

enum { SIGNALS_PER_FORK = 32, BAIT_NUMBER = 900 };

static const pthread_t *targets;
static int target_count;
static pthread_t thread;
static atomic_bool is_over;
static atomic_long handled;
static long counted;
static long forks;
static int signal_queue;

/* It interrupts kevent() anywhere, and does what a handler may do to the library. */
static void handle(int number)
{
    const struct kevent change = make_change(STORM_IDENT, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    int saved_errno = errno;

    (void)number;
    handled++;
    require(submit(kq, change) == 0 || errno == EAGAIN);
    /* A thread sanitizer calls any close() of a number that another thread opened a race. */
    if (!UNDER_TSAN)
        close(BAIT_NUMBER);
    errno = saved_errno;
}

void storm_prepare(void)
{
    const struct sigaction action = {.sa_handler = handle};

    add(STORM_IDENT, EVFILT_USER, EV_CLEAR);
    must(sigaction(SIGUSR1, &action, NULL));
    signal_queue = must(kqueue());
    /* The library's catcher would interrupt a thread sanitizer's own code, which confuses it. */
    if (!UNDER_TSAN)
        change_on(signal_queue, SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0);
}

/* Whatever the other threads held at the fork, the child has no kqueue and can make one. */
static void use_a_kqueue(void)
{
    const struct kevent change = make_change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    struct kevent event;

    require(submit(kq, change) < 0 && errno == EBADF);
    /* A sanitizer's allocator may have been locked at the fork. */
    if (!UNDER_SANITIZER)
        require(kevent(kqueue(), &change, 1, &event, 1, NULL) == 1);
    closefrom(3);
}

static void count_signals(void)
{
    struct kevent event;
    int count = kevent(signal_queue, NULL, 0, &event, 1, &at_once);

    require(count >= 0);
    counted += count > 0 ? event.data : 0;
}

/* For the handler to close: watched in `kq`, and never ready. */
static void lay_bait(int source)
{
    int bait = fcntl(source, F_DUPFD, BAIT_NUMBER);

    require(bait >= BAIT_NUMBER);
    if (bait == BAIT_NUMBER)
        require(try_change(bait, EVFILT_READ, EV_ADD, 0, 0) == 0 || errno == EBADF);
    else
        close(bait);
}

static void *rage(void *argument)
{
    int ends[2];

    require(pipe(ends) == 0);
    do {
        for (int i = 0; i < SIGNALS_PER_FORK; i++) {
            lay_bait(ends[0]);
            require(pthread_kill(targets[random_below(target_count)], SIGUSR1) == 0);
            count_signals();
            sleep_until(uptime() + MS / 50);
        }
        require(wait_status(start_child(use_a_kqueue)) == 0);
        forks++;
    } while (!is_over);
    return argument;
}

void storm_start(const pthread_t *victims, int count)
{
    targets = victims;
    target_count = count;
    thread = start_thread(rage, NULL);
}

void storm_stop(void)
{
    is_over = true;
    join_thread(thread);
}

void storm_check(void)
{
    count_signals();
    cr_log_info("%ld signals and %ld forks", (long)handled, forks);
    /* Where pthread_kill() is seen, sends are counted even if they merge. */
    long expected = linkage().sees_close ? forks * SIGNALS_PER_FORK : handled;
    cr_assert(counted == expected || UNDER_TSAN, "counted %ld signals of %ld", counted, expected);
}
