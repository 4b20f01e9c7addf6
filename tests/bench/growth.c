/*
 * growth TITLE [all]: what one operation costs beside 100, 1,000 and 10,000 idle registrations of
 * each sort, and beside 100 again after that peak. Prints the sort that makes each operation grow
 * most, and any other that doubles it; or every pair.
 */
#include "bench/crowd.h"

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SIZES = 4, MOST_CROWDS = 16, MOST_OPERATIONS = 32, SPARE_DESCRIPTORS = 200 };
enum { BATCHES = 5, BATCH_NANOSECONDS = 200000 };

static const int sizes[SIZES] = {100, 1000, LARGEST_CROWD, 100};

/* Each crowd is measured by a process of its own, so that its peak is the only one. */
static struct results {
    double cost[MOST_OPERATIONS][SIZES];
} * results;

static int64_t nanoseconds_in(struct timeval time)
{
    return ((int64_t)time.tv_sec * 1000000 + time.tv_usec) * 1000;
}

/* Processor time, which a busy machine disturbs least. A forked child's work counts too. */
static int64_t now(void)
{
    struct timespec own;
    struct rusage children;

    getrusage(RUSAGE_CHILDREN, &children);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return (int64_t)own.tv_sec * 1000000000 + own.tv_nsec + nanoseconds_in(children.ru_utime) +
           nanoseconds_in(children.ru_stime);
}

static double time_batch(const struct operation *operation)
{
    int64_t start = now();
    int64_t elapsed = 0;
    int runs = 0;

    for (int more = 1; elapsed < BATCH_NANOSECONDS; elapsed = now() - start, more *= 2) {
        for (int i = 0; i < more; i++, runs++)
            operation->run();
    }
    return (double)elapsed / runs;
}

/* The fastest batch counts. The operations take turns, so that a busy moment spoils few of each. */
static void time_operations(struct results *result, int size)
{
    crowd_settle();
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; operations[i].name != NULL; i++) {
            operations[i].run(); /* pays for what the one before has left undone */
            double cost = time_batch(&operations[i]);
            if (batch == 0 || cost < result->cost[i][size])
                result->cost[i][size] = cost;
        }
    }
}

static int largest_size(const struct crowd *crowd)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    rlim_t room = crowd->descriptors == 0
                      ? LARGEST_CROWD
                      : (limit.rlim_max - SPARE_DESCRIPTORS) / crowd->descriptors;
    return room < LARGEST_CROWD ? (int)room : LARGEST_CROWD;
}

static void measure(const struct crowd *crowd, struct results *result)
{
    int largest = largest_size(crowd);

    crowd_start();
    for (int size = 0; size < SIZES; size++) {
        crowd_resize(crowd, sizes[size] < largest ? sizes[size] : largest);
        time_operations(result, size);
    }
    crowd_resize(crowd, 0);
}

/* Closing a kqueue leaves its memory for the next kqueue() to free. */
static void print_cost_of_closing(void)
{
    printf("close() of a kqueue with 100, 1,000 and 10,000 timers, and the next kqueue():");
    for (int size = 0; size < SIZES - 1; size++) {
        int kq = kqueue();
        struct kevent timer;

        for (int ident = 0; ident < sizes[size]; ident++) {
            EV_SET(&timer, ident, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, 3600, NULL);
            if (kevent(kq, &timer, 1, NULL, 0, NULL) < 0)
                err(1, "kevent");
        }
        int64_t start = now();
        close(kq);
        kq = kqueue();
        printf(" %.0f", (double)(now() - start) / 1000);
        close(kq);
    }
    putchar('\n');
}

static double growth_of(int crowd, int operation)
{
    const double *cost = results[crowd].cost[operation];
    double most = 0;

    for (int size = 1; size < SIZES; size++)
        most = cost[size] > most ? cost[size] : most;
    return most / cost[0];
}

static void print_rows(int operation, bool prints_all)
{
    int worst = 0;

    for (int i = 0; crowds[i].name != NULL; i++)
        worst = growth_of(i, operation) > growth_of(worst, operation) ? i : worst;
    for (int i = 0; crowds[i].name != NULL; i++) {
        if (!prints_all && i != worst && growth_of(i, operation) < 2)
            continue;
        printf("| %-24s | %-8s |", operations[operation].name, crowds[i].name);
        for (int size = 0; size < SIZES; size++)
            printf(" %8.2f |", results[i].cost[operation][size] / 1000);
        printf(" %6.1f |\n", growth_of(i, operation));
    }
}

static void remove_files(void)
{
    char name[32];

    for (int number = -3; number < LARGEST_CROWD; number++) {
        snprintf(name, sizeof(name), "file%d", number);
        unlink(name);
    }
}

int main(int argc, char *argv[])
{
    char directory[] = "/dev/shm/splitkq-XXXXXX";
    int status = 0;

    results = mmap(NULL, MOST_CROWDS * sizeof(*results), PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc < 2)
        errx(2, "usage: growth title [all]");
    if (results == MAP_FAILED || mkdtemp(directory) == NULL || chdir(directory) < 0)
        err(1, "%s", directory);
    for (int i = 0; crowds[i].name != NULL && status == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            measure(&crowds[i], &results[i]);
            _exit(0);
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            status = -1;
    }
    remove_files();
    rmdir(directory);
    if (status != 0)
        errx(1, "a measurement failed");

    printf("\nMicroseconds beside idle registrations, %s\n\n", argv[1]);
    puts("| Operation                | Beside   |      100 |    1,000 |   10,000 |    After | "
         "Growth |");
    puts("|---|---|--:|--:|--:|--:|--:|");
    for (int i = 0; operations[i].name != NULL; i++)
        print_rows(i, argc > 2);
    print_cost_of_closing();
    for (int i = 0; crowds[i].name != NULL; i++) {
        if (largest_size(&crowds[i]) < LARGEST_CROWD)
            printf("The descriptor limit holds %s to %d.\n", crowds[i].name,
                   largest_size(&crowds[i]));
    }
    return 0;
}
