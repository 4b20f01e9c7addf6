/* No operation makes more calls beside many idle registrations than beside few, or after a peak. */
#include "bench/crowd.h"
#include "stress/interposer.h"
#include "stress/stress.h"

SUITE(growth);

enum { FEW = 10, MANY = 1000, ROUNDS = 4, MOST_OPERATIONS = 32, SPARE_DESCRIPTORS = 200 };

/* Without the overrides, kqueue() checks on up to 16 others, which is more than FEW. */
static bool is_counted(const struct crowd *crowd, const struct operation *operation)
{
    return linkage().sees_close || crowd->descriptors < 5 ||
           strcmp(operation->name, "kqueue() and close()") != 0;
}

struct calls {
    long total;
    char text[256];
};

static struct calls calls_of(const struct operation *operation)
{
    struct calls calls;

    operation->run();
    calls_forget();
    for (int i = 0; i < ROUNDS; i++)
        operation->run();
    calls.total = system_calls();
    snprintf(calls.text, sizeof(calls.text), "%s", calls_per_round(ROUNDS));
    return calls;
}

/* Each scan looks at the offsets of a few files in turn, perhaps at the operation's own. */
static bool is_no_more(const struct crowd *crowd, const struct calls *now,
                       const struct calls *first)
{
    if (strcmp(crowd->name, "files") == 0)
        return now->total <= first->total + 2L * ROUNDS;
    return strcmp(now->text, first->text) == 0;
}

static void expect_no_growth_beside(const char *name)
{
    static struct calls among_few[MOST_OPERATIONS];
    const int sizes[] = {FEW, MANY / 10, MANY, FEW};
    const struct crowd *crowd = crowds;

    while (strcmp(crowd->name, name) != 0)
        crowd++;
    need_descriptors(crowd->descriptors * MANY + SPARE_DESCRIPTORS);
    crowd_start();
    for (int size = 0; size < COUNT_OF(sizes); size++) {
        crowd_resize(crowd, sizes[size]);
        crowd_settle();
        for (int i = 0; operations[i].name != NULL; i++) {
            if (!is_counted(crowd, &operations[i]))
                continue;
            struct calls made = calls_of(&operations[i]);
            if (size == 0)
                among_few[i] = made;
            cr_expect(is_no_more(crowd, &made, &among_few[i]),
                      "%s beside %d made \"%s\"; at first \"%s\"", operations[i].name, sizes[size],
                      made.text, among_few[i].text);
        }
    }
    crowd_resize(crowd, 0);
}

#define BESIDE(name)                                                                               \
    Test(growth, beside_##name)                                                                    \
    {                                                                                              \
        expect_no_growth_beside(#name);                                                            \
    }

BESIDE(READ)
BESIDE(WRITE)
BESIDE(EXCEPT)
BESIDE(files)
BESIDE(VNODE)
BESIDE(TIMER)
BESIDE(USER)
BESIDE(PROCDESC)
BESIDE(SIGNAL)
BESIDE(kqueues)
BESIDE(nested)

Test(growth, beside_PROC)
{
    needs(!UNDER_SANITIZER, "a sanitizer cannot follow a process that shares our memory");
    expect_no_growth_beside("PROC");
}
