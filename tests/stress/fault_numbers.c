/* Opening, copying and closing descriptors, with every call failing in turn. */
#include "stress/trial.h"

#include <sys/syscall.h>

SUITE(fault_numbers);

/* Past the first block of the library's table of numbers. */
enum { HIGH_NUMBER = 1100 };

SCENARIO(fault_numbers, open_more_kqueues)
{
    int queues[3];
    struct kevent event;
    int count;

    for (int i = 0; i < COUNT_OF(queues); i++) {
        const struct kevent change = make_change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);

        insist(queues[i], kqueue());
        insist(count, kevent(queues[i], &change, 1, NULL, 0, NULL));
        insist(count, kevent(queues[i], NULL, 0, &event, 1, &patience));
        require(count == 1);
    }
    for (int i = 0; i < COUNT_OF(queues); i++)
        require(close(queues[i]) == 0);
    insist(queues[0], kqueue());
    require(close(queues[0]) == 0);
}

SCENARIO(fault_numbers, open_a_kqueue_without_standard_input)
{
    int queue;

    close(STDIN_FILENO);
    insist_on_add(1, EVFILT_TIMER, EV_ONESHOT, 0, 0);
    require_event(1, EVFILT_TIMER);
    insist(queue, kqueue());
    require(queue == STDIN_FILENO && close(queue) == 0);
}

static void move_kqueue_to(int copy)
{
    require(close(kq) == 0);
    kq = copy;
    require_quiet();
}

static void copy_a_kqueue(void)
{
    int copy;

    insist(copy, dup(kq));
    move_kqueue_to(copy);
    insist(copy, dup2(kq, HIGH_NUMBER));
    move_kqueue_to(copy);
}

Test(fault_numbers, copy_a_kqueue)
{
    need_descriptors(HIGH_NUMBER + 1);
    fail_each_call_of(copy_a_kqueue);
}

static void close_and_replace_what_is_watched(void)
{
    struct pair first = unix_pair();
    struct pair second = unix_pair();
    int result;

    insist(result, dup2(first.ours, HIGH_NUMBER));
    insist_on_add(HIGH_NUMBER, EVFILT_READ, 0, 0, 0);
    put(first.theirs, 1);
    insist(result, dup2(second.ours, HIGH_NUMBER));
    require_quiet();
    require_unregistered(HIGH_NUMBER, EVFILT_READ);

    insist_on_add(HIGH_NUMBER, EVFILT_READ, 0, 0, 0);
    put(second.theirs, 2);
    require(require_event(HIGH_NUMBER, EVFILT_READ).data == 2);
    require(close(HIGH_NUMBER) == 0);
}

Test(fault_numbers, close_and_replace_what_is_watched)
{
    need_descriptors(HIGH_NUMBER + 1);
    fail_each_call_of(close_and_replace_what_is_watched);
}

Test(fault_numbers, without_close_range_a_failure_drops_nothing_and_closefrom_still_closes)
{
    struct pair sockets = unix_pair();
    int high = must(fcntl(sockets.ours, F_DUPFD, 200));

    needs(refuse_system_call(SYS_close_range, ENOSYS), "seccomp is not available");
    add(high, EVFILT_READ, 0);
    put(sockets.theirs, 1);
    expect_failure(close_range(high, high, 0), ENOSYS);
    expect_event(high, EVFILT_READ, 0, 0, 1);
    closefrom(high);
    expect_failure(fcntl(high, F_GETFD), EBADF);
    expect_quiet();
}

static void replace_private_descriptors(void)
{
    enum { NUMBERS = 64 };
    bool is_programs[NUMBERS];
    int queue;
    int result;

    for (int fd = 0; fd < NUMBERS; fd++)
        is_programs[fd] = fcntl(fd, F_GETFD) >= 0;
    insist(queue, kqueue());
    insist(result, submit(queue, make_change(1, EVFILT_TIMER, EV_ADD, 0, AN_HOUR)));

    for (int fd = NUMBERS - 1; fd >= 0; fd--)
        is_programs[fd] |= fd == queue || fcntl(fd, F_GETFD) < 0;
    for (int fd = 0; fd < NUMBERS; fd++) {
        if (!is_programs[fd])
            insist(result, dup2(STDERR_FILENO, fd));
    }

    const struct kevent restart = make_change(1, EVFILT_TIMER, EV_ADD, 0, 1);
    struct kevent event;
    insist(result, submit(queue, restart));
    insist(result, kevent(queue, NULL, 0, &event, 1, &patience));
    require(result == 1 && close(queue) == 0);
}

Test(fault_numbers, replace_private_descriptors)
{
    needs(linkage().sees_close, "only the overrides protect them");
    fail_each_call_of(replace_private_descriptors);
}

/* The copy keeps an epoll entry alive that can no longer be removed, so its set is made anew. */
static void rebuild(int filter)
{
    struct pair closed = tcp_pair();
    struct pair kept = tcp_pair();
    unsigned int notes = filter == EVFILT_EXCEPT ? NOTE_OOB : 0;
    struct kevent event;
    int count;

    insist_on_add(1, EVFILT_TIMER, EV_ONESHOT, 0, AN_HOUR);
    insist_on_add(kept.ours, filter, EV_ONESHOT | EV_DISABLE, notes, 0);
    insist_on_add(closed.ours, filter, 0, notes, 0);
    /* Out of reach of the descriptors that the library opens. */
    int copy = fcntl(closed.ours, F_DUPFD, 100);
    for (int i = 0; i < 2; i++) {
        int fd = i == 0 ? closed.theirs : kept.theirs;
        require(send(fd, "ab", 2, MSG_OOB) == 2);
        await_poll(i == 0 ? copy : kept.ours, POLLPRI);
    }
    close_raw(closed.ours);
    require(try_change(closed.ours, filter, EV_ENABLE, notes, 0) < 0 && errno == EBADF);
    require_quiet();
    require_quiet();

    insist_on_change(kept.ours, filter, EV_ENABLE, notes, 0);
    require_event(kept.ours, filter);
    insist_on_change(1, EVFILT_TIMER, EV_ADD, 0, 1);
    require_event(1, EVFILT_TIMER);

    /*
     * The kqueue's own descriptor still tells of each set. A recheck can make it readable for a
     * moment, after a fault or for the bystanders' unread pipe. A stale entry would for ever.
     */
    for (int tries = 0; tries == 0 || is_readable(kq); tries++) {
        require(tries < 8);
        do
            insist(count, kevent(kq, NULL, 0, &event, 1, &at_once));
        while (count > 0);
    }
    insist_on_add(kept.ours, filter, EV_ONESHOT, notes, 0);
    require(is_readable(kq));
    stir_bystanders();
    require_event(kept.ours, filter);
    reset(closed.theirs);
    reset(kept.theirs);
}

SCENARIO(fault_numbers, rebuild_the_read_set)
{
    rebuild(EVFILT_READ);
}

SCENARIO(fault_numbers, rebuild_the_write_set)
{
    rebuild(EVFILT_WRITE);
}

SCENARIO(fault_numbers, rebuild_the_except_set)
{
    rebuild(EVFILT_EXCEPT);
}
