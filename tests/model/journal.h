/* The steps of the current episode, printed if it fails, crashes or hangs. */
#ifndef TESTS_MODEL_JOURNAL_H
#define TESTS_MODEL_JOURNAL_H

#include <stdint.h>
#include <sys/event.h>

void journal_start(uint64_t seed);
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
void note_event(const char *label, const struct kevent *event);

/* Notes the complaint, prints the journal and fails the test. */
__attribute__((format(printf, 1, 2))) _Noreturn void disagree(const char *format, ...);

#define verify(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            disagree(__VA_ARGS__);                                                                 \
    } while (0)

#endif
