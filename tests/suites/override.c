/* The libc overrides, in the places where they are most likely to go wrong. */
#include "support/renamed.h"
#include "support/support.h"

#include <sys/syscall.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

SUITE(override);

enum { HIGHEST_PRIVATE = 64 };

static volatile sig_atomic_t handled;

static void count_it(int number)
{
    (void)number;
    handled++;
}

static bool worked_before_main;

/* The earliest priority open to programs, which in a static link comes before the library's. */
__attribute__((constructor(101))) static void use_overrides_before_any_kqueue(void)
{
    struct sigaction old;

    worked_before_main = close(dup(STDERR_FILENO)) == 0 && close(-1) == -1 && errno == EBADF &&
                         signal(SIGPWR, count_it) != SIG_ERR &&
                         sigaction(SIGPWR, NULL, &old) == 0 && old.sa_handler == count_it;
}

Test(override, they_work_from_a_constructor)
{
    cr_assert(worked_before_main);
    add(SIGPWR, EVFILT_SIGNAL, 0);
    raise(SIGPWR);
    cr_assert_eq(handled, 1);
}

Test(override, they_keep_errno_and_libcs_errors)
{
    char text[4] = "";
    FILE *in_memory = fmemopen(text, sizeof(text), "r");
    int fd = pipe_pair().ours;
    int copy = must(dup(kq));

    needs(!UNDER_TSAN, "TSan's own fclose() and signal() do not");
    add(fd, EVFILT_READ, 0);
    errno = EXDEV;
    int results = close(fd) | close(copy) | fclose(in_memory);
    cr_assert(errno == EXDEV && results == 0);
    expect_failure(close(fd), EBADF);
    expect_failure(dup(fd), EBADF);
    expect_failure(fcntl(kq, F_DUPFD, -1), EINVAL);
    expect_failure(sigaction(0, NULL, NULL), EINVAL);
    expect_failure(sigaction(SIGKILL, &(struct sigaction){.sa_handler = count_it}, NULL), EINVAL);
    expect_failure((intptr_t)signal(65, SIG_IGN), EINVAL);
    /* musl's own takes it for a handler. */
    if (ON_GLIBC || linkage().sees_sigaction)
        expect_failure((intptr_t)signal(SIGUSR1, SIG_ERR), EINVAL);
    expect_failure(kill(getpid(), 999), EINVAL);
}

static void *close_with_cancellation_pending(void *fd)
{
    pthread_cancel(pthread_self());
    close(*(int *)fd);
    return NULL;
}

Test(override, a_close_that_is_cancelled_leaves_the_registration)
{
    int fd = pipe_pair().theirs;
    pthread_t thread;
    void *result;

    add(fd, EVFILT_WRITE, 0);
    cr_assert_eq(pthread_create(&thread, NULL, close_with_cancellation_pending, &fd), 0);
    pthread_join(thread, &result);
    cr_assert_eq(result, PTHREAD_CANCELED);
    expect_event(fd, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

static volatile sig_atomic_t doomed = -1;

static void close_and_set_a_signal(int number)
{
    (void)number;
    signal(SIGWINCH, handled++ % 2 ? SIG_IGN : count_it);
    if (doomed >= 0)
        close(doomed);
    doomed = -1;
}

Test(override, close_and_sigaction_work_from_a_handler_that_interrupts_kevent)
{
    int file = pipe_pair().theirs;
    struct kevent event;

    start_interrupting(close_and_set_a_signal, 60);
    for (int round = 0; round < 500; round++) {
        int fd = must(dup(file));
        int victim = round % 2 ? must(kqueue()) : kq;

        change_on(victim, fd, EVFILT_WRITE, EV_ADD, 0, 0);
        doomed = round % 2 ? victim : fd;
        while (doomed >= 0) {
            kevent(victim, NULL, 0, &event, 1, &at_once);
            submit(victim, make_change((uintptr_t)fd, EVFILT_WRITE, EV_ADD, 0, 0));
            try_change(SIGWINCH, EVFILT_SIGNAL, EV_ADD | EV_DELETE, 0, 0);
        }
        cr_assert_eq(kevent(victim, NULL, 0, &event, 1, &at_once), round % 2 ? -1 : 0);
        if (round % 2)
            close(fd);
    }
    stop_interrupting();
}

static pthread_barrier_t barrier;
static atomic_int contested;

static void *add_the_contested_number(void *rounds)
{
    for (int round = 0; round < *(int *)rounds; round++) {
        pthread_barrier_wait(&barrier);
        while (try_change(contested, EVFILT_WRITE, EV_ADD | EV_DELETE, 0, 0) == 0)
            continue;
        require(errno == EBADF);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

Test(override, an_add_that_races_with_a_close_leaves_no_registration)
{
    int file = pipe_pair().theirs;
    int rounds = 1000;
    pthread_t adder;

    pthread_barrier_init(&barrier, NULL, 2);
    cr_assert_eq(pthread_create(&adder, NULL, add_the_contested_number, &rounds), 0);
    for (int round = 0; round < rounds; round++) {
        contested = must(dup2(file, 100));
        pthread_barrier_wait(&barrier);
        for (int64_t until = uptime() + (int64_t)(round % 50) * 1000; uptime() < until;)
            continue;
        close(contested);
        pthread_barrier_wait(&barrier);
        expect_quiet();
    }
    pthread_join(adder, NULL);
}

static struct pair kept;

static void make_a_kqueue_with_private_descriptors(void)
{
    int ends[2];

    kq = kqueue();
    require(pipe2(ends, O_NONBLOCK) == 0);
    kept = (struct pair){ends[0], ends[1]};
    require(try_change(kept.ours, EVFILT_READ, EV_ADD | EV_ONESHOT, 0, 0) == 0);
    require(try_change(kept.ours, EVFILT_WRITE, EV_ADD, 0, 0) == 0);
    require(try_change(1, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, 1000) == 0);
}

static bool is_ours(int fd)
{
    return fd <= STDERR_FILENO || fd == kq || fd == kept.ours || fd == kept.theirs;
}

static void require_that_it_still_works(void)
{
    struct kevent event = make_change(1, EVFILT_TIMER, EV_ADD, NOTE_USECONDS, 100);

    require(kevent(kq, &event, 1, &event, 1, NULL) == 1 && event.flags == EV_CLEAR);
    require(try_change(1, EVFILT_TIMER, EV_DELETE, 0, 0) == 0);
    require(try_change(kept.theirs, EVFILT_WRITE, EV_ADD, 0, 0) == 0);
    require(kevent(kq, NULL, 0, &event, 1, NULL) == 1 && event.filter == EVFILT_WRITE);
    require(close(kq) == 0);
}

static void close_everything_else(void)
{
    closefrom(3);
    make_a_kqueue_with_private_descriptors();
    for (int fd = 0; fd < HIGHEST_PRIVATE; fd++) {
        require(is_ours(fd) || (close(fd) < 0 && errno == EBADF));
        require(is_ours(fd) || (try_change(fd, EVFILT_READ, EV_ADD, 0, 0) < 0 && errno == EBADF));
    }
    require(dup2(kept.ours, 200) == 200);
    require(close_range((unsigned int)kq + 1, (unsigned int)kept.ours - 1, 0) == 0);
    closefrom(kept.theirs + 1);
    require(fcntl(200, F_GETFD) < 0);
    require_that_it_still_works();
    require(count_descriptors() == 5);
}

Test(override, closing_every_descriptor_but_the_kqueue_does_no_harm)
{
    needs(linkage().sees_close, "the private descriptors are not protected");
    expect_child_to_pass(close_everything_else);
}

static void dup2_onto_everything_else(void)
{
    struct waiter waiter;
    struct stat status;
    int file = open("file", O_RDWR | O_CREAT, 0600);

    make_a_kqueue_with_private_descriptors();
    waiter_start(&waiter, kq);
    for (int fd = 0; fd < HIGHEST_PRIVATE; fd++)
        require(is_ours(fd) || dup2(file, fd) == fd);
    require(write(kept.theirs, "x", 1) == 1 && waiter_join(&waiter) == 1);
    require_that_it_still_works();
    for (int fd = 0; fd < HIGHEST_PRIVATE; fd++)
        require(is_ours(fd) ||
                (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size));
}

Test(override, dup2_onto_a_private_descriptor_moves_it_even_under_a_waiter)
{
    needs(!UNDER_TSAN, "TSan cannot start a thread in this child");
    needs(linkage().sees_close, "the private descriptors are not protected");
    expect_child_to_pass(dup2_onto_everything_else);
}

static void start_over_like_a_daemon(void)
{
    make_a_kqueue_with_private_descriptors();
    closefrom(3);
    for (int fd = 3; fd < HIGHEST_PRIVATE; fd++)
        require(open("/dev/null", O_RDONLY) == fd);
    make_a_kqueue_with_private_descriptors();
    require_that_it_still_works();
    for (int fd = 3; fd < HIGHEST_PRIVATE; fd++)
        require(close(fd) == 0);
}

Test(override, numbers_that_were_private_are_the_programs_once_it_has_closed_everything)
{
    expect_child_to_pass(start_over_like_a_daemon);
}

Test(override, the_older_ways_to_set_a_disposition_are_seen)
{
    struct sigaction action;

    needs(!UNDER_TSAN || linkage().is_static, "TSan has a signal() of its own");
    needs(linkage().sees_close, "only sigaction() and signal() are wrapped");
    add(SIGWINCH, EVFILT_SIGNAL, 0);
    must(sigignore(SIGWINCH));
    raise(SIGWINCH);
    cr_assert_eq(sigset(SIGWINCH, SIG_HOLD), SIG_IGN);
    cr_assert_eq(sigset(SIGWINCH, count_it), SIG_HOLD);
    raise(SIGWINCH);
    for (int interrupts = 1; interrupts >= 0; interrupts--) {
        must(siginterrupt(SIGWINCH, interrupts));
        cr_assert_eq(signal(SIGWINCH, count_it), count_it);
        must(sigaction(SIGWINCH, NULL, &action));
        cr_assert_eq(action.sa_flags & SA_RESTART, interrupts ? 0 : SA_RESTART);
    }
    raise(SIGWINCH);
    cr_assert_eq(handled, 2);
    expect_event(SIGWINCH, EVFILT_SIGNAL, EV_CLEAR, 0, 3);
}

Test(override, signal_is_seen_under_the_name_that_strict_iso_c_gives_it)
{
    needs(ON_GLIBC, "only glibc gives it another name");
    needs(linkage().sees_sigaction, "this signal() is not seen");
    add(SIGWINCH, EVFILT_SIGNAL, 0);
    strict_signal(SIGWINCH, count_it);
    raise(SIGWINCH);
    raise(SIGWINCH);
    cr_assert_eq(handled, 1, "it is a one-shot handler");
    expect_event(SIGWINCH, EVFILT_SIGNAL, EV_CLEAR, 0, 2);
}

Test(override, fcntl_and_freopen_are_seen_in_a_fortified_large_file_build)
{
    int fd = pipe_pair().theirs;
    int copy = must(renamed_dup(kq));

    must(dup(fd));
    add(fd, EVFILT_WRITE, 0);
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    close(kq);
    FILE *stream = renamed_freopen("/dev/null", fdopen(fd, "w"));
    expect_event_on(copy, 1, EVFILT_USER, 0, 0, 0);
    fclose(stream);
}

static void signal_after_closing_everything_unseen(void)
{
    struct stat status;

    signal(SIGHUP, SIG_IGN);
    make_a_kqueue_with_private_descriptors();
    require(try_change(SIGHUP, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    for (int fd = 3; fd < HIGHEST_PRIVATE; fd++)
        syscall(SYS_close, fd);
    for (int fd = 3; fd < HIGHEST_PRIVATE; fd++)
        require(open("file", O_RDWR | O_CREAT, 0600) == fd);
    raise(SIGHUP);
    require(close(kq + 1) == 0 && close(kq) == 0);
    for (int fd = kq + 2; fd < HIGHEST_PRIVATE; fd++)
        require(fstat(fd, &status) == 0 && status.st_size == 0 && close(fd) == 0);
}

Test(override, files_on_numbers_that_were_closed_unseen_are_neither_written_nor_closed)
{
    expect_child_to_pass(signal_after_closing_everything_unseen);
}

static void *close_all_in_a_table_of_its_own(void *unused)
{
    require(close_range(3, ~0U, CLOSE_RANGE_UNSHARE) == 0);
    return unused;
}

Test(override, a_thread_that_unshares_and_closes_leaves_the_others_their_kqueues)
{
    int fd = pipe_pair().theirs;
    pthread_t thread;

    add(fd, EVFILT_WRITE, 0);
    cr_assert_eq(pthread_create(&thread, NULL, close_all_in_a_table_of_its_own, NULL), 0);
    pthread_join(thread, NULL);
    expect_event(fd, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(override, a_nested_kqueue_whose_descriptors_were_moved_misses_nothing)
{
    struct pair pipe = pipe_pair();
    struct kevent events[2];

    needs(linkage().sees_close, "the private descriptors are not protected");
    for (int i = 1; i <= 3; i++)
        must(dup2(pipe.ours, kq + i));
    int outer = must(kqueue());
    change_on(outer, kq, EVFILT_READ, EV_ADD, 0, 0);
    add(1, EVFILT_USER, EV_ONESHOT);
    trigger(1);
    expect_event_on(outer, kq, EVFILT_READ, 0, 0, 1);
    change(2, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
    change(2, EVFILT_USER, EV_DELETE, 0, 0);
    put(pipe.theirs, 1);
    add(pipe.ours, EVFILT_READ, 0);
    cr_assert_eq(collect(kq, events, 2), 2);
}
