/* The world changes between two of the library's calls, at a moment that the test picks. */
#include "stress/interposer.h"
#include "support/namespaces.h"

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
