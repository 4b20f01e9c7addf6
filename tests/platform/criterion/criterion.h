/* The part of Criterion's interface that the tests use, for systems that have no Criterion. */
#ifndef TESTS_PLATFORM_CRITERION_H
#define TESTS_PLATFORM_CRITERION_H

#include <stdbool.h>
#include <string.h>

/* A test, which has a name and a body, or a suite, which has the options. */
struct runner_entry {
    const char *suite;
    const char *name;
    void (*body)(void);
    void (*init)(void);
    void (*fini)(void);
    int timeout; /* in seconds */
    struct runner_entry *next;
};

extern const struct runner_entry *criterion_current_test;

void runner_add(struct runner_entry *entry);
void runner_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
void runner_fail(const char *file, int line, const char *condition);
_Noreturn void runner_skip(const char *reason);
_Noreturn void runner_end_test(void);

#define RUNNER_ADD(function, ...)                                                                  \
    __attribute__((constructor)) static void function(void)                                        \
    {                                                                                              \
        static struct runner_entry entry = {__VA_ARGS__};                                          \
        runner_add(&entry);                                                                        \
    }                                                                                              \
    static void function(void)

#define TestSuite(suite_, ...) RUNNER_ADD(add_suite_##suite_, .suite = #suite_, __VA_ARGS__)

#define Test(suite_, name_)                                                                        \
    static void test_##suite_##_##name_(void);                                                     \
    RUNNER_ADD(add_##suite_##_##name_, .suite = #suite_, .name = #name_,                           \
               .body = test_##suite_##_##name_);                                                   \
    static void test_##suite_##_##name_(void)

/* The message is optional, hence the literal that it is joined to. */
#define cr_log_info(...)     runner_log(" " __VA_ARGS__)
#define cr_skip_test(reason) runner_skip(reason)

#define RUNNER_CHECK(condition, then, ...)                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            runner_fail(__FILE__, __LINE__, #condition);                                           \
            cr_log_info(__VA_ARGS__);                                                              \
            then;                                                                                  \
        }                                                                                          \
    } while (0)

#define cr_expect(condition, ...) RUNNER_CHECK(condition, (void)0, __VA_ARGS__)
#define cr_assert(condition, ...) RUNNER_CHECK(condition, runner_end_test(), __VA_ARGS__)

#define cr_assert_fail(...)               cr_assert(false, __VA_ARGS__)
#define cr_assert_not(a, ...)             cr_assert(!(a), __VA_ARGS__)
#define cr_assert_null(a, ...)            cr_assert((a) == NULL, __VA_ARGS__)
#define cr_assert_not_null(a, ...)        cr_assert((a) != NULL, __VA_ARGS__)
#define cr_assert_eq(a, b, ...)           cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...)          cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...)           cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...)          cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...)           cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...)          cr_assert((a) >= (b), __VA_ARGS__)
#define cr_assert_str_eq(a, b, ...)       cr_assert(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_assert_str_empty(a, ...)       cr_assert(*(a) == '\0', __VA_ARGS__)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0, __VA_ARGS__)

#define cr_expect_fail(...)               cr_expect(false, __VA_ARGS__)
#define cr_expect_not(a, ...)             cr_expect(!(a), __VA_ARGS__)
#define cr_expect_null(a, ...)            cr_expect((a) == NULL, __VA_ARGS__)
#define cr_expect_not_null(a, ...)        cr_expect((a) != NULL, __VA_ARGS__)
#define cr_expect_eq(a, b, ...)           cr_expect((a) == (b), __VA_ARGS__)
#define cr_expect_neq(a, b, ...)          cr_expect((a) != (b), __VA_ARGS__)
#define cr_expect_lt(a, b, ...)           cr_expect((a) < (b), __VA_ARGS__)
#define cr_expect_leq(a, b, ...)          cr_expect((a) <= (b), __VA_ARGS__)
#define cr_expect_gt(a, b, ...)           cr_expect((a) > (b), __VA_ARGS__)
#define cr_expect_geq(a, b, ...)          cr_expect((a) >= (b), __VA_ARGS__)
#define cr_expect_str_eq(a, b, ...)       cr_expect(strcmp(a, b) == 0, __VA_ARGS__)
#define cr_expect_str_empty(a, ...)       cr_expect(*(a) == '\0', __VA_ARGS__)
#define cr_expect_arr_eq(a, b, size, ...) cr_expect(memcmp(a, b, size) == 0, __VA_ARGS__)

#endif
