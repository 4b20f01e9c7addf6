#include "model/journal.h"

#include "model/dice.h"
#include "support/support.h"

#include <inttypes.h>
#include <stdarg.h>

enum { LONGEST_LINE = 200, SECONDS_PER_EPISODE = 120 };

static char text[4 << 20];
static size_t length;
static uint64_t episode_seed;

static void print_journal(void)
{
    ssize_t count = 0;

    for (size_t done = 0; done < length && count >= 0; done += (size_t)count)
        count = write(STDERR_FILENO, text + done, length - done);
}

static void print_and_die(int number)
{
    print_journal();
    raise(number);
}

/* A sanitizer's own handler has more to tell, so it stays. */
static void print_on(int number)
{
    struct sigaction action = {.sa_handler = print_and_die, .sa_flags = SA_RESETHAND};
    struct sigaction old;

    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void journal_start(uint64_t seed)
{
    length = 0;
    episode_seed = seed;
    note("MODEL_SEED=%" PRIu64, seed);
    print_on(SIGSEGV);
    print_on(SIGABRT);
    print_on(SIGALRM);
    alarm((unsigned int)setting("MODEL_PATIENCE", SECONDS_PER_EPISODE));
}

void note(const char *format, ...)
{
    va_list arguments;

    require(length + LONGEST_LINE < sizeof(text));
    va_start(arguments, format);
    vsnprintf(text + length, LONGEST_LINE, format, arguments);
    va_end(arguments);
    length += strlen(text + length);
    text[length++] = '\n';
}

static const char *filter_name(int filter)
{
    static const char *const names[] = {
        [0] = "no filter",           [-EVFILT_READ] = "READ",   [-EVFILT_WRITE] = "WRITE",
        [-EVFILT_SIGNAL] = "SIGNAL", [-EVFILT_TIMER] = "TIMER", [-EVFILT_USER] = "USER",
    };
    return filter <= 0 && -filter < COUNT_OF(names) && names[-filter] ? names[-filter] : "unknown";
}

void note_event(const char *label, const struct kevent *event)
{
    static const char *const bits[16] = {
        " ADD",     " DELETE",   " ENABLE",       " DISABLE",   " ONESHOT", " CLEAR",
        " RECEIPT", " DISPATCH", " FORCEONESHOT", " KEEPUDATA", " 0x400",   " 0x800",
        " DROP",    " FLAG1",    " ERROR",        " EOF",
    };
    char flags[LONGEST_LINE] = "";
    char *end = flags;

    for (int bit = 0; bit < COUNT_OF(bits); bit++) {
        if (event->flags >> bit & 1)
            end = stpcpy(end, bits[bit]);
    }
    note("    %s %s %" PRIuPTR ":%s fflags %#x data %" PRId64 " udata %" PRIuPTR, label,
         filter_name(event->filter), event->ident, flags, event->fflags, event->data,
         (uintptr_t)event->udata);
}

void disagree(const char *format, ...)
{
    char complaint[LONGEST_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(complaint, sizeof(complaint), format, arguments);
    va_end(arguments);
    print_journal();
    cr_assert_fail("MODEL_SEED=%" PRIu64 ": %s", episode_seed, complaint);
    abort();
}
