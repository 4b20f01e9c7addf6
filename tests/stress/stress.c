#include "stress/stress.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static int64_t end_of_long_run;

void long_fixture_start(void)
{
    const unsigned int grace = 300;
    const char *text = getenv("SPLITKQ_STRESS_SECONDS");
    unsigned int seconds = text == NULL ? 0 : (unsigned int)strtoul(text, NULL, 10);

    fixture_start();
    end_of_long_run = uptime() + (int64_t)seconds * 1000 * MS;
    alarm(seconds + grace);
}

bool has_time_left(void)
{
    return uptime() < end_of_long_run;
}

void need_descriptors(int count)
{
    struct rlimit limit;

    must(getrlimit(RLIMIT_NOFILE, &limit));
    needs(limit.rlim_max >= (rlim_t)count, "the hard limit on descriptors is too low");
    limit_descriptors(count);
}

/* Without the overrides, each kqueue() looks at only a few of the others. */
void reclaim(void)
{
    for (int unchanged = 0, before = -1; unchanged < 2;) {
        require(close(kqueue()) == 0);
        int now = count_descriptors();
        unchanged = now == before ? unchanged + 1 : 0;
        before = now;
    }
}

void close_raw(int fd)
{
    require(syscall(SYS_close, fd) == 0);
}

long read_number(const char *path, int position)
{
    char text[128] = "";
    char *next = text;
    long number = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 0;
    must(read(fd, text, sizeof(text) - 1));
    close(fd);
    for (int i = 0; i <= position; i++)
        number = strtol(next, &next, 10);
    return number;
}

long resident_bytes(void)
{
    return read_number("/proc/self/statm", 1) * sysconf(_SC_PAGESIZE);
}

int random_below(int limit)
{
    static atomic_uint threads;
    static _Thread_local uint64_t state;

    if (state == 0)
        state = ++threads;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (int)((state >> 33) % (uint64_t)limit);
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    require(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;

    require(pthread_join(thread, &result) == 0);
    return result;
}

void await_count(const atomic_long *count, long goal, const char *what)
{
    int64_t last_change = uptime();

    for (long last = *count; last < goal;) {
        int64_t still_for = uptime() - last_change;

        cr_assert(still_for < patience.tv_sec * 1000 * MS, "%s stopped at %ld of %ld", what, last,
                  goal);
        sleep_until(uptime() + MS);
        if (*count != last) {
            last = *count;
            last_change = uptime();
        }
    }
}

struct kevent with_udata(struct kevent change, uintptr_t udata)
{
    change.udata = (void *)udata; // NOLINT(performance-no-int-to-ptr)
    return change;
}
