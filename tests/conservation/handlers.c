/* A signal handler that triggers a user event, from within malloc() or from within kevent(). */
#include "conservation/actions.h"
#include "conservation/waiters.h"
#include "conservation/watch.h"

#include <sys/eventfd.h>

enum {
    HANDLER_IDENT = INT32_MAX - 1,
    FIRST_TIMER_IDENT = 1 << 20,
    /* More blocks, and larger ones, than glibc's malloc() deals with before it takes a lock. */
    BLOCKS = 16,
    SMALLEST_BLOCK = 1100,
    LONGEST_DELAY = 50000, /* nanoseconds */
};

static struct watch *watch;
static timer_t alarm_timer;
static atomic_long triggers;
static sem_t handled;

static void handle_signal(int number)
{
    int saved_errno = errno;
    struct kevent change = make_change(HANDLER_IDENT, EVFILT_USER, EV_KEEPUDATA, NOTE_TRIGGER, 0);

    (void)number;
    triggers++;
    require(submit(watch->queue, change) == 0);
    sem_post(&handled);
    errno = saved_errno;
}

static bool on_trigger(struct watch *triggered, const struct kevent *event)
{
    check_report(triggered, event, triggers > 0, "a trigger that was not made");
    watch_credit(triggered, triggers - triggered->done);
    return true;
}

void handlers_start(void)
{
    struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};

    watch = watch_create("handler's user event", draw_queue(), HANDLER_IDENT, EVFILT_USER, EV_CLEAR,
                         on_trigger);
    watch_start(watch);
    triggers = 0;
    must(sem_init(&handled, 0, 0));
    must(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, NULL));
    must(timer_create(CLOCK_MONOTONIC, &notice, &alarm_timer));
}

void handlers_finish(void)
{
    must(timer_delete(alarm_timer));
    must(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_DFL}, NULL));
    sem_destroy(&handled);
}

static void expect_a_trigger(void)
{
    watch_lock(watch);
    watch->due++;
    watch_unlock(watch);
}

/* Leaves registrations for the queue's next caller to free. */
static void close_registered_descriptors(void)
{
    int fds[BLOCKS];

    for (int i = 0; i < BLOCKS; i++) {
        fds[i] = must(eventfd(0, EFD_CLOEXEC));
        add_decoy(watch->queue, fds[i], EVFILT_READ, 0);
    }
    for (int i = 0; i < BLOCKS; i++)
        must(close(fds[i]));
}

/* Has the waiters free memory that this thread allocated. */
static void add_expired_timers(void)
{
    for (int i = 0; i < BLOCKS; i++)
        add_decoy(watch->queue, FIRST_TIMER_IDENT + i, EVFILT_TIMER, EV_ONESHOT);
}

static void allocate_and_free(void)
{
    void *volatile blocks[BLOCKS];

    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(SMALLEST_BLOCK + (size_t)random_below(2 * SMALLEST_BLOCK));
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

void interrupt_malloc(void)
{
    const struct itimerspec soon = {.it_value.tv_nsec = 1 + below(LONGEST_DELAY)};
    bool is_signalled_first = one_in(4);

    expect_a_trigger();
    /* Then the signal is likely to interrupt a change. */
    if (is_signalled_first)
        must(timer_settime(alarm_timer, 0, &soon, NULL));
    if (one_in(2))
        close_registered_descriptors();
    else
        add_expired_timers();
    if (!is_signalled_first)
        must(timer_settime(alarm_timer, 0, &soon, NULL));
    while (sem_trywait(&handled) < 0)
        allocate_and_free();
}

void interrupt_a_waiter(void)
{
    expect_a_trigger();
    require(pthread_kill(draw_waiter(), SIGUSR1) == 0);
    await_post(&handled);
}
