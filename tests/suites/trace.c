/* SPLITKQ_TRACE is read at start-up, so these run this program again with it set. */
#include "support/support.h"

SUITE(trace);

__attribute__((constructor)) static void be_traced(void)
{
    struct kevent list[3];
    int ends[2];

    if (getenv("SPLITKQ_TEST_BE_TRACED") == NULL)
        return;
    require(pipe(ends) == 0 && dup2(ends[0], 50) == 50 && write(ends[1], "abc", 3) == 3);
    close(ends[1]);
    kq = kqueue();
    list[0] = make_change(50, EVFILT_READ, EV_ADD | EV_CLEAR, NOTE_LOWAT, 2);
    list[1] = make_change(7, EVFILT_USER, EV_ADD, NOTE_TRIGGER | NOTE_FFOR | 0x5, 0);
    kevent(kq, list, 2, list, 3, NULL);
    try_change(1, EVFILT_TIMER, EV_ADD, NOTE_SECONDS | NOTE_USECONDS, 1);
    try_change(900, EVFILT_VNODE, EV_ADD, NOTE_WRITE | NOTE_DELETE, 0);
    try_change(0, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    try_change(0, EVFILT_FS, EV_DELETE, VQ_MOUNT, 0);
    try_change(1, -99, EV_ADD, 0, 0);
    leave_child();
}

static const char *setting;

static void run_again(void)
{
    const char *library = getenv("SPLITKQ_LIBRARY");

    dup2(open("stderr", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    setenv("SPLITKQ_TEST_BE_TRACED", "1", 1);
    setenv("SPLITKQ_TRACE", setting, 1);
    if (getenv("SPLITKQ_PRELOADED") != NULL && library != NULL)
        setenv("LD_PRELOAD", library, 0);
    execl("/proc/self/exe", "traced", (char *)NULL);
}

static const char *stderr_with(const char *value)
{
    static char text[8192];

    setting = value;
    expect_child_to_pass(run_again);
    must(read(must(open("stderr", O_RDONLY)), text, sizeof(text) - 1));
    return text;
}

Test(trace, it_names_every_part_of_each_change_and_event_and_says_why_one_is_refused)
{
    const char *const lines[] = {
        linkage().sees_close ? "created, overrides in effect\n"
                             : "created, overrides not in effect",
        "change ident=50 filter=EVFILT_READ flags=EV_ADD|EV_CLEAR fflags=NOTE_LOWAT data=2",
        "filter=EVFILT_USER flags=EV_ADD fflags=NOTE_TRIGGER|NOTE_FFOR|0x5",
        "event ident=50 filter=EVFILT_READ flags=EV_CLEAR|EV_EOF fflags=0 data=3",
        "fflags=NOTE_SECONDS|NOTE_USECONDS data=1 udata=0 refused: EINVAL (two time units)\n",
        "kevent failed: EINVAL\n",
        "fflags=NOTE_DELETE|NOTE_WRITE data=0 udata=0 refused: EBADF",
        "fflags=NOTE_EXIT data=0 udata=0 refused: ESRCH (no such process)\n",
        "fflags=VQ_MOUNT data=0 udata=0 refused: ENOENT",
        "filter=-99 ",
    };
    const char *text = stderr_with("1");

    for (int i = 0; i < COUNT_OF(lines); i++)
        cr_expect_not_null(strstr(text, lines[i]), "no \"%s\" in:\n%s", lines[i], text);
}

Test(trace, nothing_is_printed_unless_it_is_set_to_1)
{
    cr_assert_str_empty(stderr_with("0"));
}
