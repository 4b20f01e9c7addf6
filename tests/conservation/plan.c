/*
 * Draws the plan of an episode. Most features are off in any one of them: each sends the library
 * down other paths, and brings wake-ups that would make up for one that was lost.
 */
#include "conservation/plan.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 128,
    CHANNEL_ROUNDS = 8192, /* channels times rounds, roughly at most */
};

struct plan plan;

enum { CLEAR_ONLY = 1 };
static const int modes[] = {
    EV_CLEAR, 0, EV_ONESHOT, EV_DISPATCH, EV_CLEAR | EV_ONESHOT, EV_CLEAR | EV_DISPATCH,
};

static const struct {
    const char *name;
    int odds;
    const char *trouble_under_tsan;
} features[FEATURES] = {
    [WITH_WRITES] = {"writes", 3, NULL},
    [WITH_MARKS] = {"marks", 2, NULL},
    [WITH_CLOSES] = {"closes", 2, "TSan takes a close() beside another thread's call for a race"},
    [WITH_USERS] = {"users", 2, NULL},
    [WITH_TIMERS] = {"timers", 3, NULL},
    [WITH_SIGNALS] = {"signals", 3, "TSan defers or misreads the library's catcher"},
    [WITH_NESTING] = {"nesting", 4, NULL},
    [WITH_REBUILDS] = {"rebuilds", 3, NULL},
    [WITH_CANCELS] = {"cancels", 4, "TSan does not see the locks that a cancelled thread takes"},
    [WITH_HANDLERS] = {"handlers", 5, NULL},
    [WITH_NULL_LISTS] = {"null-lists", 4, NULL},
    [WITH_POLLING] = {"polling", 4, NULL},
    [WITH_DELAYS] = {"delays", 4, NULL},
    [WITH_PAUSES] = {"pauses", 2, NULL},
};

struct range {
    int least;
    int most;
};

#define BIT(feature) (1U << (feature))

struct theme {
    struct range waiters;
    struct range list;
    struct range channels;
    int most_rounds;
    bool is_clear_only; /* so that no re-arming makes up for a lost edge */
    unsigned int always;
    unsigned int perhaps;
};

static const struct theme anything = {
    .waiters = {1, MOST_WAITERS},
    .list = {1, LONGEST_LIST},
    .channels = {1, MOST_OF_A_KIND},
    .most_rounds = 128,
    .perhaps = ~0U,
};

/* What drawing from everything would reach too seldom for a short run. */
static const struct theme corners[] = {
    /* So much is ready that a call reads epoll more than once, and meets a descriptor again. */
    {
        .waiters = {1, 2},
        .list = {512, LONGEST_LIST},
        .channels = {600, 900},
        .most_rounds = 8,
        .is_clear_only = true,
        .always = BIT(WITH_PAUSES),
    },
    /* Threads wait for the lock with reports in hand, while another takes newer ones. */
    {
        .waiters = {4, MOST_WAITERS},
        .list = {1, 2},
        .channels = {8, 32},
        .most_rounds = 128,
        .is_clear_only = true,
        .always = BIT(WITH_REBUILDS) | BIT(WITH_DELAYS) | BIT(WITH_PAUSES),
        .perhaps = BIT(WITH_MARKS) | BIT(WITH_CANCELS),
    },
    /* The same in few rounds, so that the newer report is often the end. */
    {
        .waiters = {4, MOST_WAITERS},
        .list = {2, 8},
        .channels = {32, 128},
        .most_rounds = 12,
        .is_clear_only = true,
        .always = BIT(WITH_REBUILDS) | BIT(WITH_DELAYS) | BIT(WITH_PAUSES),
        .perhaps = BIT(WITH_MARKS),
    },
    /* A set is rebuilt under sleepers in ppoll(), which is where a watched signal puts them. */
    {
        .waiters = {1, 3},
        .list = {1, 8},
        .channels = {1, 4},
        .most_rounds = 128,
        .always = BIT(WITH_SIGNALS) | BIT(WITH_REBUILDS) | BIT(WITH_USERS),
    },
    /* Handlers trigger often. */
    {
        .waiters = {1, 3},
        .list = {1, 64},
        .channels = {1, 4},
        .most_rounds = 128,
        .always = BIT(WITH_HANDLERS),
        .perhaps = BIT(WITH_NESTING) | BIT(WITH_TIMERS) | BIT(WITH_SIGNALS),
    },
};

static int most_of_a_kind = MOST_OF_A_KIND;

/* Why no plan may have it; or NULL. */
static const char *objection_to(enum feature feature)
{
    const char *unwanted = getenv("CONSERVATION_WITHOUT");

    if (unwanted != NULL && strstr(unwanted, features[feature].name) != NULL)
        return "CONSERVATION_WITHOUT names it";
    return UNDER_TSAN ? features[feature].trouble_under_tsan : NULL;
}

void plans_prepare(void)
{
    int wanted = 2 * KINDS * MOST_OF_A_KIND + SPARE_DESCRIPTORS;
    struct rlimit limit;

    must(getrlimit(RLIMIT_NOFILE, &limit));
    if (limit.rlim_max < (rlim_t)wanted) {
        wanted = (int)limit.rlim_max;
        most_of_a_kind = (wanted - SPARE_DESCRIPTORS) / (2 * KINDS);
        cr_assert(most_of_a_kind > 0, "a limit of %d descriptors is too low", wanted);
        fprintf(stderr, "# a limit of %d descriptors allows only %d channels of each kind\n",
                wanted, most_of_a_kind);
    }
    limit_descriptors(wanted);
    for (int i = 0; i < FEATURES; i++) {
        if (objection_to(i) != NULL)
            fprintf(stderr, "# no %s: %s\n", features[i].name, objection_to(i));
    }
}

int draw_size(int most)
{
    int magnitudes = 1;

    while (most >> magnitudes != 0)
        magnitudes++;
    int bound = most >> below(magnitudes);
    return bound - below((bound + 1) / 2);
}

int draw_mode(void)
{
    for (;;) {
        int i = below(COUNT_OF(modes));
        if (plan.modes & 1U << i)
            return modes[i];
    }
}

static int draw_channels(int most)
{
    int certain = below(KINDS);
    int total = 0;

    most = most < most_of_a_kind ? most : most_of_a_kind;
    for (int kind = 0; kind < KINDS; kind++) {
        plan.channels[kind] = kind == certain ? most : one_in(2) ? draw_size(most) : 0;
        total += plan.channels[kind];
    }
    return total;
}

static int draw_within(struct range range)
{
    return range.least - 1 + draw_size(range.most - range.least + 1);
}

void plan_draw(uint64_t seed)
{
    const struct theme *theme = seed % 3 == 0 ? &anything : &corners[seed % COUNT_OF(corners)];

    dice_seed(seed);
    plan.seed = seed;
    plan.waiters = theme->waiters.least + below(theme->waiters.most - theme->waiters.least + 1);
    plan.peers = draw_size(MOST_PEERS);
    plan.longest_list = draw_within(theme->list);
    plan.modes = theme->is_clear_only || one_in(4)
                     ? CLEAR_ONLY
                     : 1 + (unsigned int)below((1 << COUNT_OF(modes)) - 1);
    for (int i = 0; i < FEATURES; i++) {
        bool is_drawn = one_in(features[i].odds) && (theme->perhaps & 1U << i);
        plan.has[i] = (is_drawn || (theme->always & 1U << i)) && objection_to(i) == NULL;
    }

    int most_rounds = CHANNEL_ROUNDS / draw_channels(draw_within(theme->channels));
    plan.rounds = 2 + below(most_rounds < theme->most_rounds ? most_rounds : theme->most_rounds);
}

void plan_describe(char *text, size_t size)
{
    FILE *stream = fmemopen(text, size, "w");

    cr_assert_not_null(stream);
    fprintf(stream,
            "CONSERVATION_SEED=%" PRIu64 ": %d waiters, %d peers, %d TCP, %d unix, %d pipes, "
            "lists of up to %d, %d rounds",
            plan.seed, plan.waiters, plan.peers, plan.channels[KIND_TCP], plan.channels[KIND_UNIX],
            plan.channels[KIND_PIPE], plan.longest_list, plan.rounds);
    for (int i = 0; i < FEATURES; i++) {
        if (plan.has[i])
            fprintf(stream, ", %s", features[i].name);
    }
    fclose(stream);
}
