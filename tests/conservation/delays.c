/* Pauses at the places where the order of two threads matters. */
#include "conservation/delays.h"

#include "stress/stress.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { ODDS_OF_DELAY = 4, LONGEST_DELAY = 100, SHORTEST_SLICE = 100000 /* nanoseconds */ };

static _Thread_local bool is_delayed;

void pause_briefly(int microseconds)
{
    const struct timespec time = {0, 1 + random_below(microseconds * 1000)};
    int saved_errno = errno;

    syscall(SYS_nanosleep, &time, NULL);
    errno = saved_errno;
}

void delay_at_locks(bool is_on)
{
    is_delayed = is_on;
}

/* Comes before libc's, for the library too. What a thread learnt without the lock grows stale. */
int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static _Atomic(int (*)(pthread_mutex_t *)) next;
    int (*lock)(pthread_mutex_t *) = atomic_load_explicit(&next, memory_order_relaxed);

    if (lock == NULL) {
        *(void **)&lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
        atomic_store_explicit(&next, lock, memory_order_relaxed);
    }
    if (is_delayed && random_below(ODDS_OF_DELAY) == 0)
        pause_briefly(LONGEST_DELAY);
    return lock(mutex);
}

/* Since Linux 6.12, a thread that wakes takes the processor from one with a longer time slice. */
void become_impatient(void)
{
    /* The kernel's struct sched_attr, which most libcs do not declare. */
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice;
        uint64_t unused[2];
    } attributes = {
        .size = sizeof(attributes),
        .nice = getpriority(PRIO_PROCESS, 0),
        .slice = SHORTEST_SLICE,
    };

    syscall(SYS_sched_setattr, 0, &attributes, 0);
    prctl(PR_SET_TIMERSLACK, 1);
}
