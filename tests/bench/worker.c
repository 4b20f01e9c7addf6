/* Runs one workload: for each count on standard input, prints how long that many steps took. */
#include "worker.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { SECONDS_PER_REQUEST = 20 };

struct workload load;
int watched[MOST_DESCRIPTORS];
int peers[MOST_DESCRIPTORS];

static const struct scenario *scenario;
static cpu_set_t allowed_cpus;

void wrong(const char *condition)
{
    if (getenv("BENCH_VERBOSE") != NULL)
        fprintf(stderr, "%s: not true: %s (%s)\n", load.name, condition, strerror(errno));
    _exit(1);
}

void send_byte(int fd)
{
    check(write(fd, "x", 1) == 1);
}

void receive_byte(int fd)
{
    char byte;
    check(read(fd, &byte, 1) == 1);
}

pid_t fork_child_that_exits(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    check(child > 0);
    return child;
}

void close_unwatched_step(void)
{
    check(close(dup(watched[0])) == 0);
}

static void connect_tcp(int ends[2])
{
    static struct sockaddr_in address = {.sin_family = AF_INET};
    static int listener = -1;
    /* Leaves nothing in TIME_WAIT for the next worker to run into. */
    const struct linger abort = {.l_onoff = 1};
    socklen_t size = sizeof(address);

    if (listener < 0) {
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        listener = socket(AF_INET, SOCK_STREAM, 0);
        check(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0);
        check(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    }
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    check(connect(ends[0], (struct sockaddr *)&address, size) == 0);
    ends[1] = accept(listener, NULL, NULL);
    for (int i = 0; i < 2; i++) {
        check(setsockopt(ends[i], SOL_SOCKET, SO_LINGER, &abort, sizeof(abort)) == 0);
        check(setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    }
}

void open_descriptors(void)
{
    for (int i = 0; i < load.registered; i++) {
        int ends[2];

        /* Both ends of a socket are watched. */
        if (load.transport != PIPE && i % 2 == 1) {
            watched[i] = peers[i - 1];
            peers[i] = watched[i - 1];
            continue;
        }
        if (load.transport == TCP)
            connect_tcp(ends);
        else
            check((load.transport == PIPE ? pipe(ends)
                                          : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
        watched[i] = ends[0];
        peers[i] = ends[1];
    }
}

void open_ready_descriptors(void)
{
    char byte;

    open_descriptors();
    for (int i = 0; i < load.active; i++) {
        send_byte(peers[i]);
        check(load.transport != TCP || recv(watched[i], &byte, 1, MSG_PEEK) == 1);
    }
}

static char file_name[] = "/dev/shm/splitkq-bench-XXXXXX";

int open_file(int *appender)
{
    int fd = mkstemp(file_name);

    *appender = open(file_name, O_WRONLY | O_APPEND);
    check(fd >= 0 && *appender >= 0);
    return fd;
}

int next_index(void)
{
    const int stride = 7919;
    static int index;

    index = (index + stride) % load.registered;
    return index;
}

int expected_events(void)
{
    return load.active < load.room ? load.active : load.room;
}

/* To the last CPU that we may use, or for the second thread the first. */
static void pin(bool is_second)
{
    cpu_set_t only;

    CPU_ZERO(&only);
    for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&only) == 0; i++) {
        int cpu = is_second ? i : CPU_SETSIZE - 1 - i;
        if (CPU_ISSET(cpu, &allowed_cpus))
            CPU_SET(cpu, &only);
    }
    sched_setaffinity(0, sizeof(only), &only);
}

static pthread_barrier_t start;

static void *run_second_thread(void *count)
{
    pin(true);
    pthread_barrier_wait(&start);
    for (long i = 0; i < *(long *)count; i++)
        scenario->second_thread_step();
    return NULL;
}

static double time_steps(long count)
{
    bool has_second = scenario->second_thread_step != NULL;
    struct timespec begin;
    struct timespec end;
    pthread_t second;

    if (has_second) {
        check(pthread_create(&second, NULL, run_second_thread, &count) == 0);
        pthread_barrier_wait(&start);
    }
    clock_gettime(CLOCK_MONOTONIC, &begin);
    for (long i = 0; i < count; i++)
        scenario->step();
    if (has_second)
        pthread_join(second, NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - begin.tv_sec) * 1e9 + (double)(end.tv_nsec - begin.tv_nsec);
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    char line[32];

    check(argc == 2 && getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max < 32768 ? limit.rlim_max : 32768;
    setrlimit(RLIMIT_NOFILE, &limit);
    sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus);
    pthread_barrier_init(&start, NULL, 2);

    load = workloads[strtol(argv[1], NULL, 10)];
    load.room = load.room != 0 ? load.room : 128;
    scenario = &scenarios[load.scenario];
    check(scenario->step != NULL);
    alarm(SECONDS_PER_REQUEST);
    scenario->prepare();
    pin(false);
    while (alarm(0), fgets(line, sizeof(line), stdin) != NULL) {
        alarm(SECONDS_PER_REQUEST);
        printf("%.0f\n", time_steps(strtol(line, NULL, 10)));
        fflush(stdout);
    }
    unlink(file_name);
    _exit(0);
}
