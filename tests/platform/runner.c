/* main() for criterion/criterion.h: runs each test in a child of its own, and prints TAP. */
#include "platform/criterion/criterion.h"

#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef FNM_EXTMATCH
#define FNM_EXTMATCH 0 /* musl has no @(this|that) */
#endif

/* In shared memory, since a test may do anything to its descriptors. Read once it has exited. */
static struct report {
    atomic_bool has_failed;
    atomic_bool has_ended; /* so that a stray exit(0) is no pass */
    char skipped_for[256];
    char log[1 << 16];
} * report;

static struct runner_entry *entries;
static const struct runner_entry *current_suite;
const struct runner_entry *criterion_current_test;

void runner_add(struct runner_entry *entry)
{
    static struct runner_entry **last = &entries;

    *last = entry;
    last = &entry->next;
}

void runner_log(const char *format, ...)
{
    size_t used = strnlen(report->log, sizeof(report->log) - 2);
    va_list arguments;

    report->log[used++] = '\n';
    va_start(arguments, format);
    vsnprintf(report->log + used, sizeof(report->log) - used, format, arguments);
    va_end(arguments);
}

void runner_fail(const char *file, int line, const char *condition)
{
    report->has_failed = true;
    runner_log(" %s:%d: not true: %s", file, line, condition);
}

void runner_skip(const char *reason)
{
    snprintf(report->skipped_for, sizeof(report->skipped_for), "%s", reason);
    runner_end_test();
}

void runner_end_test(void)
{
    if (!atomic_exchange(&report->has_ended, true) && current_suite->fini != NULL)
        current_suite->fini();
    exit(0);
}

static const struct runner_entry *suite_of(const struct runner_entry *test)
{
    static const struct runner_entry no_options;

    for (const struct runner_entry *entry = entries; entry != NULL; entry = entry->next) {
        if (entry->body == NULL && strcmp(entry->suite, test->suite) == 0)
            return entry;
    }
    return &no_options;
}

static void run_in_child(void)
{
    sigset_t none;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (current_suite->init != NULL)
        current_suite->init();
    criterion_current_test->body();
    runner_end_test();
}

/* Returns the child's status. SIGCHLD is blocked, so one that comes before the wait is kept. */
static int await_child(pid_t child, const sigset_t *sigchld)
{
    const struct timespec timeout = {current_suite->timeout, 0};
    int status;

    while (waitpid(child, &status, WNOHANG) != child) {
        if (sigtimedwait(sigchld, NULL, timeout.tv_sec != 0 ? &timeout : NULL) < 0 &&
            errno == EAGAIN) {
            runner_log(" timed out");
            kill(child, SIGKILL);
        }
    }
    /* And whatever it left running. */
    kill(-child, SIGKILL);
    return status;
}

static bool passes(const struct runner_entry *test, int number, const char *title)
{
    sigset_t sigchld;

    memset(report, 0, sizeof(*report));
    criterion_current_test = test;
    current_suite = suite_of(test);
    sigemptyset(&sigchld);
    sigaddset(&sigchld, SIGCHLD);
    sigprocmask(SIG_BLOCK, &sigchld, NULL);
    fflush(stdout);

    pid_t child = fork();
    if (child < 0)
        err(2, "fork");
    if (child == 0)
        run_in_child();

    int status = await_child(child, &sigchld);
    if (status != 0 || !report->has_ended) {
        report->has_failed = true;
        runner_log(" ended early, with wait status %#x", (unsigned int)status);
    }
    if (report->has_failed)
        printf("not ok %d - %s\n", number, title);
    else if (report->skipped_for[0] != '\0')
        printf("ok %d - %s # SKIP %s\n", number, title, report->skipped_for);
    else
        printf("ok %d - %s\n", number, title);
    for (char *line = strtok(report->log, "\n"); line != NULL; line = strtok(NULL, "\n"))
        printf("#%s\n", line);
    return !report->has_failed;
}

int main(int argc, char **argv)
{
    const char *pattern = getenv("CRITERION_TEST_PATTERN");
    bool all_pass = true;
    int count = 0;

    if (argc == 3 && strcmp(argv[1], "--filter") == 0)
        pattern = argv[2];
    else if (argc != 1)
        errx(2, "the only option is --filter 'SUITE/TEST', with wildcards");
    report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        err(2, "mmap");
    /* Such as make's. The tests count descriptors, and close whole ranges of them. */
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);

    for (const struct runner_entry *test = entries; test != NULL; test = test->next) {
        char title[256];

        if (test->body == NULL)
            continue;
        snprintf(title, sizeof(title), "%s/%s", test->suite, test->name);
        if (pattern == NULL || fnmatch(pattern, title, FNM_EXTMATCH) == 0)
            all_pass &= passes(test, ++count, title);
    }
    if (count == 0)
        errx(2, "no test matches");
    printf("1..%d\n", count);
    return all_pass ? 0 : 1;
}
