/* Each scenario in plain BSD style, so that it builds against any kqueue library. */
#include "worker.h"

#include <stddef.h>
#include <sys/event.h>
#include <time.h>

enum { HOUR = 3600 * 1000, FIRST_SPARE_TIMER = 1 << 24 };

static int queues[2];
static int file;
static int appender;
static struct kevent changes[2 * MOST_DESCRIPTORS];
static _Thread_local struct kevent events[MOST_ROOM];
static const struct timespec at_once = {0, 0};

static void set_change(int index, int ident, short filter, int flags, unsigned int fflags, int data)
{
    EV_SET(&changes[index], (uintptr_t)ident, filter, (unsigned short)flags, fflags, data, NULL);
}

static void change(int queue, int ident, short filter, int flags, unsigned int fflags, int data)
{
    struct kevent entry;

    EV_SET(&entry, (uintptr_t)ident, filter, (unsigned short)flags, fflags, data, NULL);
    check(kevent(queue, &entry, 1, NULL, 0, NULL) == 0);
}

static void change_and_wait(int queue, int change_count, int count)
{
    check(kevent(queue, changes, change_count, events, load.room, count == 0 ? &at_once : NULL) ==
          count);
    check(count == 0 || !(events[0].flags & EV_ERROR));
}

/* A library may hand them over in several calls. */
static void change_and_collect(int change_count, int count)
{
    while (count > 0) {
        int got = kevent(queues[0], changes, change_count, events, load.room, NULL);
        check(got > 0 && !(events[0].flags & EV_ERROR));
        count -= got;
        change_count = 0;
    }
    check(count == 0);
}

static void prepare_empty(void)
{
    queues[0] = kqueue();
    queues[1] = kqueue();
}

static void register_all(int queue, int count, short filter, int flags)
{
    for (int i = 0; i < count; i++)
        change(queue, watched[i], filter, EV_ADD | flags, 0, 0);
}

static void prepare_reads(void)
{
    prepare_empty();
#ifdef KQUEUE_NOCOUNT
    if (load.scenario == WAIT_NOCOUNT)
        queues[0] = kqueuex(KQUEUE_NOCOUNT);
#endif
    open_ready_descriptors();
    register_all(queues[0], load.registered, EVFILT_READ, 0);
    if (load.scenario == WAIT_BOTH)
        register_all(queues[0], load.active, EVFILT_WRITE, 0);
    if (load.scenario == TWO_THREADS_APART)
        register_all(queues[1], load.registered, EVFILT_READ, 0);
    if (load.scenario == WAIT_NESTED)
        change(queues[1], queues[0], EVFILT_READ, EV_ADD, 0, 0);
}

static void wait_step(void)
{
    change_and_wait(queues[0], 0, expected_events());
}

static void wait_both_step(void)
{
    change_and_collect(0, 2 * load.active);
}

static void other_queue_step(void)
{
    change_and_wait(queues[1], 0, expected_events());
}

static void nested_step(void)
{
    check(kevent(queues[1], NULL, 0, events, load.room, &at_once) == 1);
    wait_step();
}

#ifdef EV_SET64
static void kevent64_step(void)
{
    static struct kevent64_s wide[MOST_ROOM];
    check(kevent64(queues[0], NULL, 0, wide, load.room, 0, NULL) == expected_events());
}
#else
#define kevent64_step NULL
#endif

static void prepare_edges(void)
{
    prepare_empty();
    open_descriptors();
    register_all(queues[0], load.registered, EVFILT_READ, EV_CLEAR);
    register_all(queues[0], load.registered, EVFILT_WRITE, EV_CLEAR);
    while (kevent(queues[0], NULL, 0, events, MOST_ROOM, &at_once) > 0)
        continue;
}

static void edges_step(void)
{
    int index = next_index();
    int reads = 0;

    send_byte(peers[index]);
    /* The senders are watched too, and as on BSD a write may bring a WRITE event. */
    while (reads == 0) {
        int count = kevent(queues[0], NULL, 0, events, load.room, NULL);
        check(count > 0);
        for (int i = 0; i < count; i++)
            reads += events[i].filter == EVFILT_READ;
    }
    check(reads == 1);
    receive_byte(watched[index]);
}

static void prepare_rearming(void)
{
    int mode = load.scenario == DISPATCH ? EV_DISPATCH : EV_ONESHOT;

    prepare_reads();
    for (int i = 0; i < load.active; i++) {
        change(queues[0], watched[i], EVFILT_READ, EV_DELETE, 0, 0);
        set_change(i, watched[i], EVFILT_READ,
                   mode == EV_DISPATCH ? EV_ENABLE | mode : EV_ADD | mode, 0, 0);
    }
    register_all(queues[0], load.active, EVFILT_READ, mode);
    wait_step();
}

static void rearm_step(void)
{
    change_and_wait(queues[0], load.active, load.active);
}

static void prepare_one_missing(void)
{
    prepare_reads();
    change(queues[0], watched[0], EVFILT_READ, EV_DELETE, 0, 0);
}

static void add_delete_step(void)
{
    short filter = load.scenario == ADD_DELETE ? EVFILT_READ : EVFILT_WRITE;

    change(queues[0], watched[0], filter, EV_ADD, 0, 0);
    change(queues[0], watched[0], filter, EV_DELETE, 0, 0);
}

static void disable_enable_step(void)
{
    change(queues[0], watched[0], EVFILT_READ, EV_DISABLE, 0, 0);
    change(queues[0], watched[0], EVFILT_READ, EV_ENABLE, 0, 0);
}

static void prepare_long_changelist(void)
{
    prepare_reads();
    for (int i = 0; i < 2 * load.registered; i++)
        set_change(i, watched[i / 2], EVFILT_READ, i % 2 ? EV_ENABLE : EV_DISABLE, 0, 0);
}

static void long_changelist_step(void)
{
    check(kevent(queues[0], changes, 2 * load.registered, NULL, 0, NULL) == 0);
}

static void connection_step(void)
{
    int ends[2];

    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    change(queues[0], ends[0], EVFILT_READ, EV_ADD, 0, 0);
    send_byte(ends[1]);
    change_and_wait(queues[0], 0, 1);
    receive_byte(ends[0]);
    change(queues[0], ends[0], EVFILT_READ, EV_DELETE, 0, 0);
    close(ends[0]);
    close(ends[1]);
}

static void prepare_timers(void)
{
    prepare_empty();
    for (int i = 0; i < load.registered; i++)
        change(queues[0], i, EVFILT_TIMER, EV_ADD, 0, HOUR + next_index());
    for (int i = 0; i < load.active; i++)
        set_change(i, FIRST_SPARE_TIMER + i, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, 1);
}

static void timer_add_delete_step(void)
{
    change(queues[0], FIRST_SPARE_TIMER, EVFILT_TIMER, EV_ADD, 0, HOUR + next_index());
    change(queues[0], FIRST_SPARE_TIMER, EVFILT_TIMER, EV_DELETE, 0, 0);
}

static void timer_restart_step(void)
{
    change(queues[0], next_index(), EVFILT_TIMER, EV_ADD, 0, HOUR + load.registered);
}

static void timer_burst_step(void)
{
    change_and_collect(load.active, load.active);
}

static void prepare_users(void)
{
    prepare_empty();
    for (int i = 0; i < 2 * load.active; i++)
        change(queues[i % 2], i / 2, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0);
}

static void user_step(void)
{
    for (int i = 0; i < load.active; i++)
        change(queues[0], i, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    change_and_collect(0, load.active);
}

static void ask_step(void)
{
    change(queues[1], 0, EVFILT_USER, 0, NOTE_TRIGGER, 0);
    change_and_wait(queues[0], 0, 1);
}

static void answer_step(void)
{
    change_and_wait(queues[1], 0, 1);
    change(queues[0], 0, EVFILT_USER, 0, NOTE_TRIGGER, 0);
}

static void do_nothing(int number)
{
    (void)number;
}

static void prepare_signal(void)
{
    prepare_empty();
    signal(SIGUSR1, load.scenario == SIGNAL ? SIG_IGN : do_nothing);
    change(queues[0], SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0);
}

static void signal_step(void)
{
    check(kill(getpid(), SIGUSR1) == 0);
    change_and_wait(queues[0], 0, 1);
}

static void watch_file(void)
{
    change(queues[0], file, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE | NOTE_DELETE, 0);
}

static void prepare_file(void)
{
    prepare_empty();
    file = open_file(&appender);
    if (load.scenario == VNODE_WRITE)
        watch_file();
    if (load.scenario == FILE_APPEND)
        change(queues[0], file, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0);
}

static void vnode_add_delete_step(void)
{
    watch_file();
    change(queues[0], file, EVFILT_VNODE, EV_DELETE, 0, 0);
}

static void vnode_write_step(void)
{
    send_byte(appender);
    check(kevent(queues[0], NULL, 0, events, load.room, &at_once) == 1);
}

static void file_append_step(void)
{
    vnode_write_step();
    check(events[0].data == 1);
    receive_byte(file);
}

static void process_exit_step(void)
{
    pid_t child = fork_child_that_exits();

    set_change(0, child, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    change_and_wait(queues[0], 1, 1);
    check(waitpid(child, NULL, 0) == child);
}

static void create_step(void)
{
    check(close(kqueue()) == 0);
}

static void prepare_many_queues(void)
{
    open_descriptors();
    for (int i = 0; i < load.registered; i++) {
        queues[0] = kqueue();
        change(queues[0], watched[i], EVFILT_READ, EV_ADD, 0, 0);
    }
}

static void close_watched_step(void)
{
    int copy = dup(watched[0]);

    change(queues[0], copy, EVFILT_READ, EV_ADD, 0, 0);
    close(copy);
}

const struct scenario scenarios[SCENARIOS] = {
    [WAIT] = {prepare_reads, wait_step, NULL},
    [WAIT_NOCOUNT] = {prepare_reads, wait_step, NULL},
    [WAIT_KEVENT64] = {prepare_reads, kevent64_step, NULL},
    [WAIT_BOTH] = {prepare_reads, wait_both_step, NULL},
    [WAIT_NESTED] = {prepare_reads, nested_step, NULL},
    [TWO_THREADS_SHARING] = {prepare_reads, wait_step, wait_step},
    [TWO_THREADS_APART] = {prepare_reads, wait_step, other_queue_step},
    [EDGES] = {prepare_edges, edges_step, NULL},
    [DISPATCH] = {prepare_rearming, rearm_step, NULL},
    [ONESHOT] = {prepare_rearming, rearm_step, NULL},
    [ADD_DELETE] = {prepare_one_missing, add_delete_step, NULL},
    [ADD_DELETE_WRITE] = {prepare_reads, add_delete_step, NULL},
    [DISABLE_ENABLE] = {prepare_reads, disable_enable_step, NULL},
    [LONG_CHANGELIST] = {prepare_long_changelist, long_changelist_step, NULL},
    [CONNECTION] = {prepare_reads, connection_step, NULL},
    [TIMER_ADD_DELETE] = {prepare_timers, timer_add_delete_step, NULL},
    [TIMER_RESTART] = {prepare_timers, timer_restart_step, NULL},
    [TIMER_BURST] = {prepare_timers, timer_burst_step, NULL},
    [USER] = {prepare_users, user_step, NULL},
    [USER_ROUND_TRIP] = {prepare_users, ask_step, answer_step},
    [SIGNAL] = {prepare_signal, signal_step, NULL},
    [SIGNAL_HANDLED] = {prepare_signal, signal_step, NULL},
    [VNODE_ADD_DELETE] = {prepare_file, vnode_add_delete_step, NULL},
    [VNODE_WRITE] = {prepare_file, vnode_write_step, NULL},
    [FILE_APPEND] = {prepare_file, file_append_step, NULL},
    [PROCESS_EXIT] = {prepare_empty, process_exit_step, NULL},
    [CREATE] = {prepare_empty, create_step, NULL},
    [CLOSE_UNWATCHED] = {prepare_many_queues, close_unwatched_step, NULL},
    [CLOSE_WATCHED] = {prepare_many_queues, close_watched_step, NULL},
};
