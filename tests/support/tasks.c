#include "support/support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/time.h>

int64_t uptime(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 * MS + now.tv_nsec;
}

void sleep_until(int64_t deadline)
{
    const struct timespec time = {deadline / (1000 * MS), deadline % (1000 * MS)};

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
}

static bool is_asleep(pid_t task)
{
    char path[64];
    char text[512] = "";

    snprintf(path, sizeof(path), "/proc/%d/stat", task);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    require(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
    close(fd);
    return strstr(text, ") S ") != NULL;
}

/* It has to be seen asleep twice, so that a wait for a lock on the way there does not count. */
void await_asleep(pid_t task)
{
    int64_t deadline = uptime() + patience.tv_sec * 1000 * MS;

    for (int seen = 0; seen < 2; seen = is_asleep(task) ? seen + 1 : 0) {
        require(uptime() < deadline);
        sleep_until(uptime() + MS / 4);
    }
}

static void (*interrupter)(int);
static int64_t shortest_pause;
static int64_t interruption_due;
static atomic_bool is_interrupting;

static void interrupt_after(int64_t pause)
{
    interruption_due = uptime() + pause;
    require(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, pause / 1000}}, NULL) == 0);
}

/* Under emulation a signal can take longer than a fixed period, and nothing else would run. */
static void interrupt(int number)
{
    interrupter(number);

    int64_t pause = 2 * (uptime() - interruption_due);
    if (is_interrupting)
        interrupt_after(pause < shortest_pause ? shortest_pause : pause > 2 * MS ? 2 * MS : pause);
}

void start_interrupting(void (*handler)(int), int microseconds)
{
    const struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};

    interrupter = handler;
    shortest_pause = microseconds * (MS / 1000);
    is_interrupting = true;
    must(sigaction(SIGALRM, &action, NULL));
    interrupt_after(shortest_pause);
}

void stop_interrupting(void)
{
    is_interrupting = false;
    interrupt_after(0);
}

static void *wait_once(void *argument)
{
    struct waiter *waiter = argument;

    waiter->tid = gettid();
    waiter->result = kevent(waiter->queue, NULL, 0, &waiter->event, 1, NULL);
    waiter->error = errno;
    waiter->done = true;
    return NULL;
}

void waiter_start(struct waiter *waiter, int queue)
{
    *waiter = (struct waiter){.queue = queue};
    require(pthread_create(&waiter->thread, NULL, wait_once, waiter) == 0);
    while (waiter->tid == 0)
        sched_yield();
    await_asleep(waiter->tid);
}

int waiter_join(struct waiter *waiter)
{
    require(pthread_join(waiter->thread, NULL) == 0);
    errno = waiter->error;
    return waiter->result;
}

void requirement_failed(const char *condition, const char *file, int line)
{
    dprintf(STDERR_FILENO, "%s:%d: not true: %s (errno: %s)\n", file, line, condition,
            strerror(errno));
    _exit(99);
}

void __gcov_dump(void) __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

void leave_child(void)
{
    if (__gcov_dump != NULL)
        __gcov_dump();
    _exit(0);
}

pid_t start_child(void (*body)(void))
{
    pid_t child = fork();

    require(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
        leave_child();
    }
    return child;
}

int wait_status(pid_t child)
{
    int status;

    while (waitpid(child, &status, 0) < 0)
        require(errno == EINTR);
    return status;
}

bool refuse_system_call_with(int number, int index, unsigned int value, int error)
{
    const unsigned int low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
    const unsigned int argument = offsetof(struct seccomp_data, args) + low_half;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned int)number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument + (index < 0 ? 0 : 8 * (unsigned int)index)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, index < 0 ? 0 : 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned int)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(rules), rules};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool refuse_system_call(int number, int error)
{
    return refuse_system_call_with(number, -1, 0, error);
}
