/* A watchdog thread for stalls, and a process that outlives the test to say what it was doing. */
#include "conservation/failure.h"

#include "conservation/plan.h"

#include <stdarg.h>
#include <sys/prctl.h>

enum { LONGEST_LINE = 512, TICKS_PER_SECOND = 20 };

static atomic_ulong progress;
static _Atomic(const char *) current_stage = "starting";
static atomic_bool is_over;
static void (*explain_stall)(void);
static pthread_t watchdog;

static int plan_socket[2];
static pid_t reporter;

void say(const char *format, ...)
{
    char line[LONGEST_LINE] = "# ";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + 2, sizeof(line) - 3, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    require(write(STDERR_FILENO, line, length) > 0);
}

void fail(void)
{
    _exit(99);
}

/* Relaxed, so that it orders nothing between the threads in a thread sanitizer's eyes. */
void note_progress(void)
{
    atomic_fetch_add_explicit(&progress, 1, memory_order_relaxed);
}

void note_stage(const char *stage)
{
    current_stage = stage;
    note_progress();
}

/* Counts its own ticks, so that time in which the whole process stood still is left out. */
static void *watch_progress(void *argument)
{
    uint64_t seconds = setting("CONSERVATION_PATIENCE", (uint64_t)patience.tv_sec);
    unsigned long last = 0;

    for (uint64_t ticks = 0; !is_over; ticks++) {
        sleep_until(uptime() + 1000 * MS / TICKS_PER_SECOND);
        if (progress != last) {
            last = progress;
            ticks = 0;
        } else if (ticks >= seconds * TICKS_PER_SECOND) {
            say("no progress for %d s; the main thread is %s", (int)seconds, current_stage);
            explain_stall();
            fail();
        }
    }
    return argument;
}

/* No signal handler could do this for an _exit() or a sanitizer's report. */
static void report_last_plan(void)
{
    char text[LONGEST_LINE] = "";

    prctl(PR_SET_PDEATHSIG, 0);
    close(plan_socket[1]);
    while (read(plan_socket[0], text, sizeof(text)) > 0)
        continue;
    if (text[0] != '\0')
        say("failed in %s", text);
}

static void send_to_reporter(const char *text)
{
    require(write(plan_socket[1], text, strlen(text) + 1) > 0);
}

void note_plan(void)
{
    char text[LONGEST_LINE];

    plan_describe(text, sizeof(text));
    send_to_reporter(text);
}

void monitors_start(void (*explain)(void))
{
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, plan_socket));
    reporter = start_child(report_last_plan);
    close(plan_socket[0]);
    explain_stall = explain;
    watchdog = start_thread(watch_progress, NULL);
}

void monitors_stop(void)
{
    is_over = true;
    join_thread(watchdog);
    send_to_reporter("");
    close(plan_socket[1]);
    cr_assert_eq(wait_status(reporter), 0);
}
