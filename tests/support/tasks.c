#include "support/support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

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

bool refuse_system_call(int number, int error)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned int)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned int)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(rules), rules};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
