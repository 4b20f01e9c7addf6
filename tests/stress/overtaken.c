/* The world changes between two of the library's calls, at a moment that the test picks. */
#include "stress/interposer.h"
#include "support/namespaces.h"

#include <setjmp.h>
#include <sys/syscall.h>

SUITE(overtaken);

static int file;

static void finish_writing(void)
{
    require(write(file, "x", 1) == 1);
}

static void poll_a_file_in_mid_write(void)
{
    const unsigned int mask = NOTE_WRITE | NOTE_RENAME;

    enter_namespaces(0);
    require(chroot(".") == 0);
    file = open("log", O_WRONLY | O_CREAT, 0600);
    await_next_tick();
    require(try_change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, mask, 0) == 0 && is_quiet());

    /* As a writer leaves it that has set the first of the two times, and is then held up. */
    require(fchmod(file, 0600) == 0);
    await_next_tick();
    run_after("fstat", finish_writing);
    require(try_change(file, EVFILT_VNODE, EV_ADD, mask, 0) == 0);
    require(has_event(EVFILT_VNODE, EV_CLEAR, NOTE_WRITE | NOTE_EXTEND, &patience));
}

Test(overtaken, a_write_that_polling_catches_half_done_is_no_rename)
{
    run_if_permitted(poll_a_file_in_mid_write);
}

static void append_and_unlink(void)
{
    finish_writing();
    require(unlink("file") == 0);
}

Test(overtaken, what_happens_during_a_change_of_the_mask_is_reported_if_both_masks_have_it)
{
    const unsigned int notes = NOTE_DELETE | NOTE_WRITE | NOTE_EXTEND;

    file = make_file("file", 0);
    change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, notes, 0);
    run_after("fstat", append_and_unlink);
    change(file, EVFILT_VNODE, EV_ADD, notes | NOTE_RENAME, 0);
    expect_event(file, EVFILT_VNODE, EV_CLEAR, notes, 0);
}

static void move_again(void)
{
    require(rename("second/moved", "third/moved") == 0);
}

Test(overtaken, a_directory_that_moves_again_while_its_parent_is_looked_up_is_followed)
{
    must(mkdir("second", 0700) | mkdir("third", 0700) | mkdir("moved", 0700));
    int directory = must(open("moved", O_RDONLY));

    change(directory, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_DELETE, 0);
    must(rename("moved", "second/moved"));
    run_after("readlink", move_again);
    expect_quiet();
    must(rmdir("third/moved"));
    await_event(directory, EVFILT_VNODE, EV_CLEAR, NOTE_DELETE, 0);
}

static atomic_bool is_held_up;
static atomic_bool is_replaced;

static void wait_for_replacement(void)
{
    const int64_t end = uptime() + 1500 * MS;

    is_held_up = true;
    while (!is_replaced && uptime() < end)
        usleep(1000);
}

static void *trigger_slowly(void *unused)
{
    run_before("write", wait_for_replacement);
    require(try_change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0) == 0);
    return unused;
}

Test(overtaken, dup2_onto_the_eventfd_waits_for_a_trigger_however_long_that_is_held_up)
{
    struct pair pipe = pipe_pair();
    pthread_t thread;

    needs(linkage().sees_close && !UNDER_TSAN, "the private descriptors are not protected");
    add(1, EVFILT_USER, EV_CLEAR);
    cr_assert_eq(pthread_create(&thread, NULL, trigger_slowly, NULL), 0);
    while (!is_held_up)
        sched_yield();
    must(dup2(pipe.theirs, find_eventfd()));
    is_replaced = true;
    pthread_join(thread, NULL);
    cr_assert_not(is_readable(pipe.ours), "the wakeup went into the program's pipe");
    cr_assert(is_readable(kq));
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}

static void replace_eventfd(void)
{
    is_replaced = dup2(open("/dev/null", O_WRONLY), find_eventfd()) >= 0;
}

/* The action stands in for a signal handler. */
Test(overtaken, dup2_onto_the_eventfd_does_not_wait_for_its_own_thread)
{
    needs(linkage().sees_close, "the private descriptors are not protected");
    add(1, EVFILT_USER, EV_CLEAR);
    run_before("write", replace_eventfd);
    trigger(1);
    cr_assert(is_replaced);
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}

static sigjmp_buf landing;

static void jump(int number)
{
    siglongjmp(landing, number);
}

static void do_nothing(int number)
{
    (void)number;
}

static void raise_sigalrm(void)
{
    require(syscall(SYS_tgkill, getpid(), gettid(), SIGALRM) == 0);
}

/* The fixture also sees to it that no reference is left to keep the kqueue's descriptors open. */
Test(overtaken, a_handler_that_jumps_out_of_the_catcher_or_a_seek_loses_no_wakeup)
{
    needs(linkage().sees_close && !UNDER_TSAN, "the seek is not seen, or TSan defers handlers");
    file = make_file("file", 1);
    must(lseek(file, 1, SEEK_SET));
    signal(SIGALRM, jump);
    signal(SIGUSR1, do_nothing);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
    add(file, EVFILT_READ, 0);

    if (sigsetjmp(landing, true) == 0) {
        run_before("write", raise_sigalrm);
        raise(SIGUSR1);
        cr_assert_fail("no wakeup was written");
    }
    cr_assert(is_readable(kq));
    expect_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);

    if (sigsetjmp(landing, true) == 0) {
        run_before("write", raise_sigalrm);
        lseek(file, 0, SEEK_SET);
        cr_assert_fail("no wakeup was written");
    }
    cr_assert(is_readable(kq));
    expect_event(file, EVFILT_READ, 0, 0, 1);
}

static struct pair marked;

static void collect_the_trigger(void)
{
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}

static void trigger_and_send(void)
{
    trigger(1);
    put(marked.theirs, 2);
    run_after("epoll_wait", collect_the_trigger);
}

static void pass_over_the_first_look(void)
{
    run_before("epoll_wait", trigger_and_send);
}

/* The actions stand in for a second thread, which works while the first is without the lock. */
Test(overtaken, a_nested_kqueue_stays_readable_after_a_sleeper_took_a_wakeup_that_is_gone)
{
    int outer = must(kqueue());

    needs(linkage().sees_close, "the sleep takes no reports without the overrides");
    marked = unix_pair();
    change(marked.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 2);
    change(1, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 0);
    change_on(outer, kq, EVFILT_READ, EV_ADD, 0, 0);
    expect_event_on(outer, kq, EVFILT_READ, 0, 0, 1);
    collect_the_trigger();
    expect_quiet_on(outer);

    run_before("epoll_wait", pass_over_the_first_look);
    await_event(marked.ours, EVFILT_READ, 0, 0, 2);
    expect_event_on(outer, kq, EVFILT_READ, 0, 0, 1);
}
