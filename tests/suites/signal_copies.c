/* Two plug-ins in one process, each with a copy of the library of its own. */
#include "suites/signal.h"

#include <dlfcn.h>
#include <sys/sendfile.h>

SUITE(signal_copies);

struct copy {
    __typeof__(kevent) *kevent;
    int queue;
};

static const char *original;

static struct copy load_copy(const char *path)
{
    int from = open(original, O_RDONLY);
    int to = open(path, O_WRONLY | O_CREAT, 0700);
    __typeof__(kqueue) *make_queue;
    struct copy copy;

    while (sendfile(to, from, NULL, 1 << 20) > 0)
        continue;
    require(close(from) == 0 && close(to) == 0);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    require(library != NULL);
    *(void **)&make_queue = dlsym(library, "kqueue");
    *(void **)&copy.kevent = dlsym(library, "kevent");
    copy.queue = make_queue();
    return copy;
}

static void change_in(struct copy copy, int flags)
{
    struct kevent change = make_change(SIGUSR1, EVFILT_SIGNAL, flags, 0, 0);
    require(copy.kevent(copy.queue, &change, 1, NULL, 0, NULL) == 0);
}

static int64_t sends_reported_by(struct copy copy)
{
    struct kevent event = {0};

    require(copy.kevent(copy.queue, NULL, 0, &event, 1, &at_once) >= 0);
    return event.data;
}

static void watch_in_both(struct copy first, struct copy second)
{
    struct sigaction action;

    signal(SIGUSR1, count_it);
    for (int leaver = 0; leaver < 2; leaver++) {
        handled = 0;
        change_in(first, EV_ADD);
        change_in(second, EV_ADD);
        for (int sends = 1; sends <= 10; sends++) {
            require(raise(SIGUSR1) == 0 && handled == sends);
            require(sends_reported_by(first) == 1 && sends_reported_by(second) == 1);
        }
        change_in(leaver == 0 ? first : second, EV_DELETE);
        require(raise(SIGUSR1) == 0 && handled == 11);
        require(sends_reported_by(leaver == 0 ? second : first) == 1);
        change_in(leaver == 0 ? second : first, EV_DELETE);
        require(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == count_it);
    }
}

static void watch_blocked_in_both(struct copy first, struct copy second)
{
    handled = 0;
    set_blocked(SIGUSR1, true);
    change_in(first, EV_ADD);
    change_in(second, EV_ADD);
    for (int i = 0; i < 4; i++) {
        require(sigqueue(getpid(), SIGUSR1, (union sigval){0}) == 0);
        require(sends_reported_by(i % 2 ? first : second) == 1);
        require(sends_reported_by(i % 2 ? second : first) == 1);
    }
    set_blocked(SIGUSR1, false);
    require(handled == 1 && sends_reported_by(first) == 0 && sends_reported_by(second) == 0);
}

/* The kqueues of a copy whose overrides are not in effect outlive close(), so use a child. */
static void in_two_plugins(void)
{
    struct copy first = load_copy("./first.so");
    struct copy second = load_copy("./second.so");

    watch_in_both(first, second);
    watch_blocked_in_both(first, second);
}

static void in_the_program_and_a_plugin(void)
{
    struct copy program = {kevent, kqueue()};
    struct copy plugin = load_copy("./plugin.so");

    watch_in_both(program, plugin);
    watch_blocked_in_both(program, plugin);
}

Test(signal_copies, both_count_a_signal_whose_handler_runs_once_and_either_may_stop_first)
{
    original = getenv("SPLITKQ_LIBRARY");
    needs(original != NULL, "SPLITKQ_LIBRARY is not set");
    needs(!UNDER_TSAN, "TSan defers the catcher");
    expect_child_to_pass(in_two_plugins);
    expect_child_to_pass(in_the_program_and_a_plugin);
}
