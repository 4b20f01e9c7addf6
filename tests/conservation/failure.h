/* Failing from any thread or process, noticing a stall, and naming the episode that failed. */
#ifndef TESTS_CONSERVATION_FAILURE_H
#define TESTS_CONSERVATION_FAILURE_H

/* These two do not allocate, because a thread that is stuck may hold malloc()'s lock. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
_Noreturn void fail(void);

#define check(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            say(__VA_ARGS__);                                                                      \
            fail();                                                                                \
        }                                                                                          \
    } while (0)

/* If nothing progresses for CONSERVATION_PATIENCE seconds, calls `explain` and fails. */
void monitors_start(void (*explain)(void));
void monitors_stop(void);

void note_progress(void);
/* What the main thread is about to do, which counts as progress. */
void note_stage(const char *stage);
/* Has the current plan printed if the process dies, in whatever way. */
void note_plan(void);

#endif
