/* The floor: each scenario by hand, on one flat epoll set, with the one ioctl that `data` needs. */
#include "worker.h"

#include <linux/sockios.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

enum { READING = EPOLLIN | EPOLLRDHUP };

static int sets[2];
static int sources[2];
static int file;
static int appender;
static char file_path[32];
static _Thread_local struct epoll_event events[MOST_ROOM];

static void control(int set, int operation, int fd, uint32_t mask)
{
    check(epoll_ctl(set, operation, fd, &(struct epoll_event){mask, {.fd = fd}}) == 0);
}

static void wait_for(int set, int count)
{
    check(epoll_wait(set, events, load.room, count == 0 ? 0 : -1) == count);
}

static void wait_and_count(int set, int count)
{
    int bytes;

    wait_for(set, count);
    for (int i = 0; i < count; i++) {
        if (events[i].events & EPOLLIN)
            check(ioctl(events[i].data.fd, FIONREAD, &bytes) == 0);
        if (load.scenario == WAIT_BOTH)
            check(ioctl(events[i].data.fd, SIOCOUTQ, &bytes) == 0);
    }
}

static void prepare_empty(void)
{
    sets[0] = epoll_create1(0);
    sets[1] = epoll_create1(0);
}

static void register_all(int set, uint32_t active_mask, uint32_t idle_mask)
{
    for (int i = 0; i < load.registered; i++)
        control(set, EPOLL_CTL_ADD, watched[i], i < load.active ? active_mask : idle_mask);
}

static void prepare_reads(void)
{
    prepare_empty();
    open_ready_descriptors();
    register_all(sets[0], load.scenario == WAIT_BOTH ? READING | EPOLLOUT : READING, READING);
    if (load.scenario == TWO_THREADS_APART)
        register_all(sets[1], READING, READING);
    if (load.scenario == WAIT_NESTED)
        control(sets[1], EPOLL_CTL_ADD, sets[0], EPOLLIN);
}

static void wait_step(void)
{
    wait_and_count(sets[0], expected_events());
}

static void other_set_step(void)
{
    wait_and_count(sets[1], expected_events());
}

static void nested_step(void)
{
    wait_for(sets[1], 1);
    wait_step();
}

static void prepare_edges(void)
{
    prepare_empty();
    open_descriptors();
    register_all(sets[0], READING | EPOLLOUT | EPOLLET, READING | EPOLLOUT | EPOLLET);
    while (epoll_wait(sets[0], events, MOST_ROOM, 0) > 0)
        continue;
}

static void edges_step(void)
{
    int index = next_index();

    send_byte(peers[index]);
    wait_and_count(sets[0], 1);
    receive_byte(watched[index]);
}

static void rearm_step(void)
{
    for (int i = 0; i < load.active; i++)
        control(sets[0], EPOLL_CTL_MOD, watched[i], READING | EPOLLONESHOT);
    wait_step();
}

static void prepare_one_missing(void)
{
    prepare_reads();
    control(sets[0], EPOLL_CTL_DEL, watched[0], 0);
}

static void add_delete_step(void)
{
    control(sets[0], EPOLL_CTL_ADD, watched[0], READING);
    control(sets[0], EPOLL_CTL_DEL, watched[0], 0);
}

static void add_delete_write_step(void)
{
    control(sets[0], EPOLL_CTL_MOD, watched[0], READING | EPOLLOUT);
    control(sets[0], EPOLL_CTL_MOD, watched[0], READING);
}

static void disable_enable_step(void)
{
    control(sets[0], EPOLL_CTL_MOD, watched[0], 0);
    control(sets[0], EPOLL_CTL_MOD, watched[0], READING);
}

static void long_changelist_step(void)
{
    for (int i = 0; i < 2 * load.registered; i++)
        control(sets[0], EPOLL_CTL_MOD, watched[i / 2], i % 2 ? READING : 0);
}

static void connection_step(void)
{
    int ends[2];

    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    control(sets[0], EPOLL_CTL_ADD, ends[0], READING);
    send_byte(ends[1]);
    wait_and_count(sets[0], 1);
    receive_byte(ends[0]);
    control(sets[0], EPOLL_CTL_DEL, ends[0], 0);
    close(ends[0]);
    close(ends[1]);
}

static void prepare_sources(int first, int second)
{
    prepare_empty();
    sources[0] = first;
    sources[1] = second;
    control(sets[0], EPOLL_CTL_ADD, first, EPOLLIN | EPOLLET);
    if (second >= 0)
        control(sets[1], EPOLL_CTL_ADD, second, EPOLLIN | EPOLLET);
}

static void prepare_timer(void)
{
    prepare_sources(timerfd_create(CLOCK_MONOTONIC, 0), -1);
}

static void set_timer(long seconds, long nanoseconds)
{
    const struct itimerspec setting = {.it_value = {seconds, nanoseconds}};
    check(timerfd_settime(sources[0], 0, &setting, NULL) == 0);
}

static void timer_step(void)
{
    set_timer(3600 + next_index(), 0);
}

static void timer_burst_step(void)
{
    set_timer(0, 1000);
    wait_for(sets[0], 1);
}

static void prepare_eventfds(void)
{
    prepare_sources(eventfd(0, 0), eventfd(0, 0));
}

static void user_step(void)
{
    check(eventfd_write(sources[0], 1) == 0);
    wait_for(sets[0], 1);
}

static void ask_step(void)
{
    check(eventfd_write(sources[1], 1) == 0);
    wait_for(sets[0], 1);
}

static void answer_step(void)
{
    wait_for(sets[1], 1);
    check(eventfd_write(sources[0], 1) == 0);
}

static void on_signal(int number)
{
    const uint64_t one = 1;
    check(number == SIGUSR1 && write(sources[0], &one, sizeof(one)) > 0);
}

static void prepare_signal(void)
{
    prepare_eventfds();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
}

static void signal_step(void)
{
    check(kill(getpid(), SIGUSR1) == 0);
    wait_for(sets[0], 1);
}

static int watch_file(void)
{
    return inotify_add_watch(sources[0], file_path, IN_MODIFY | IN_ATTRIB);
}

static void read_inotify(void)
{
    char buffer[4096];
    check(read(sources[0], buffer, sizeof(buffer)) > 0);
}

static void prepare_file(void)
{
    prepare_sources(inotify_init1(IN_NONBLOCK), -1);
    file = open_file(&appender);
    snprintf(file_path, sizeof(file_path), "/proc/self/fd/%d", file);
    check(load.scenario == VNODE_ADD_DELETE || watch_file() >= 0);
}

static void vnode_add_delete_step(void)
{
    check(inotify_rm_watch(sources[0], watch_file()) == 0);
    read_inotify();
}

/* fstat() is what tells an append from a write, and how much there is to read. */
static void vnode_write_step(void)
{
    struct stat status;

    send_byte(appender);
    wait_for(sets[0], 1);
    read_inotify();
    check(fstat(file, &status) == 0);
}

static void file_append_step(void)
{
    vnode_write_step();
    receive_byte(file);
}

static void process_exit_step(void)
{
    pid_t child = fork_child_that_exits();
    int pidfd = (int)syscall(SYS_pidfd_open, child, 0);

    control(sets[0], EPOLL_CTL_ADD, pidfd, EPOLLIN);
    wait_for(sets[0], 1);
    close(pidfd);
    check(waitpid(child, NULL, 0) == child);
}

static void create_step(void)
{
    check(close(epoll_create1(EPOLL_CLOEXEC)) == 0);
}

static void prepare_many_sets(void)
{
    open_descriptors();
    for (int i = 0; i < load.registered; i++) {
        sets[0] = epoll_create1(0);
        control(sets[0], EPOLL_CTL_ADD, watched[i], READING);
    }
}

static void close_watched_step(void)
{
    int copy = dup(watched[0]);

    control(sets[0], EPOLL_CTL_ADD, copy, READING);
    control(sets[0], EPOLL_CTL_DEL, copy, 0);
    close(copy);
}

const struct scenario scenarios[SCENARIOS] = {
    [WAIT] = {prepare_reads, wait_step, NULL},
    [WAIT_NOCOUNT] = {prepare_reads, wait_step, NULL},
    [WAIT_KEVENT64] = {prepare_reads, wait_step, NULL},
    [WAIT_BOTH] = {prepare_reads, wait_step, NULL},
    [WAIT_NESTED] = {prepare_reads, nested_step, NULL},
    [TWO_THREADS_SHARING] = {prepare_reads, wait_step, wait_step},
    [TWO_THREADS_APART] = {prepare_reads, wait_step, other_set_step},
    [EDGES] = {prepare_edges, edges_step, NULL},
    [DISPATCH] = {prepare_reads, rearm_step, NULL},
    [ONESHOT] = {prepare_reads, rearm_step, NULL},
    [ADD_DELETE] = {prepare_one_missing, add_delete_step, NULL},
    [ADD_DELETE_WRITE] = {prepare_reads, add_delete_write_step, NULL},
    [DISABLE_ENABLE] = {prepare_reads, disable_enable_step, NULL},
    [LONG_CHANGELIST] = {prepare_reads, long_changelist_step, NULL},
    [CONNECTION] = {prepare_reads, connection_step, NULL},
    [TIMER_ADD_DELETE] = {prepare_timer, timer_step, NULL},
    [TIMER_RESTART] = {prepare_timer, timer_step, NULL},
    [TIMER_BURST] = {prepare_timer, timer_burst_step, NULL},
    [USER] = {prepare_eventfds, user_step, NULL},
    [USER_ROUND_TRIP] = {prepare_eventfds, ask_step, answer_step},
    [SIGNAL] = {prepare_signal, signal_step, NULL},
    [SIGNAL_HANDLED] = {prepare_signal, signal_step, NULL},
    [VNODE_ADD_DELETE] = {prepare_file, vnode_add_delete_step, NULL},
    [VNODE_WRITE] = {prepare_file, vnode_write_step, NULL},
    [FILE_APPEND] = {prepare_file, file_append_step, NULL},
    [PROCESS_EXIT] = {prepare_empty, process_exit_step, NULL},
    [CREATE] = {prepare_empty, create_step, NULL},
    [CLOSE_UNWATCHED] = {prepare_many_sets, close_unwatched_step, NULL},
    [CLOSE_WATCHED] = {prepare_many_sets, close_watched_step, NULL},
};
