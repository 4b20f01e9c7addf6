/*
 * Runs the library against the model, in episodes that each start from nothing and have a seed of
 * their own. MODEL_SEED is the first seed, and MODEL_STEPS the least count of steps in all. So the
 * seed that a failure prints, with MODEL_STEPS=1, repeats that episode alone. An episode that takes
 * more than MODEL_PATIENCE seconds counts as hung.
 */
#include "model/steps.h"

#include <inttypes.h>

enum { DEFAULT_STEPS = 40000, LONGEST_EPISODE = 2048 };

static const struct step {
    void (*take)(void);
    int weight;
    bool is_essential;
    bool is_call;
} steps[] = {
    {step_change, 300, .is_essential = true, .is_call = true},
    {step_wait, 250, .is_essential = true, .is_call = true},
    {step_trigger, 20, .is_call = true},
    {step_take_turns, 8, .is_call = true},
    {step_poll, 30, .is_call = true},
    {step_open_queue, 15, .is_essential = true},
    {step_open_pipe, 15, .is_essential = false},
    {step_open_sockets, 20, .is_essential = false},
    {step_open_file, 5, .is_essential = false},
    {step_close, 40, .is_essential = false},
    {step_dup, 10, .is_essential = false},
    {step_dup2, 8, .is_essential = false},
    {step_write, 120, .is_essential = true},
    {step_read, 90, .is_essential = false},
    {step_shutdown, 6, .is_essential = false},
    {step_resize, 30, .is_essential = false},
    {step_seek, 15, .is_essential = false},
    {step_raise, 30, .is_essential = false},
    {step_set_disposition, 4, .is_essential = false},
    {step_fork, 3, .is_essential = false},
};

/* Leaving some steps out lets the others reach states that an even mix would keep undoing. */
static int choose_weights(int *weights)
{
    int total = 0;

    for (int i = 0; i < COUNT_OF(steps); i++) {
        weights[i] = steps[i].is_essential || !one_in(4) ? steps[i].weight * (1 + below(3)) : 0;
        total += weights[i];
    }
    return total;
}

static void take_step(const int *weights, int total)
{
    const struct step *step = steps;

    for (int left = below(total); left >= *weights; step++)
        left -= *weights++;
    step->take();
    if (!step->is_call) {
        stir(NULL);
        settle();
    }
}

static int run_episode(uint64_t seed)
{
    int weights[COUNT_OF(steps)];

    dice_seed(seed);
    journal_start(seed);
    /* Short episodes make for short reports. */
    int length = LONGEST_EPISODE >> below(6);
    int total = choose_weights(weights);

    model_reset(linkage().sees_close);
    descriptors_start(4 + below(MOST_SLOTS - 3));
    changes_start();
    process_start();
    step_open_queue();
    for (int i = 0; i < length; i++)
        take_step(weights, total);
    process_finish();
    descriptors_finish();
    /* Without the overrides, this is when the library lets go of the kqueues just closed. */
    close(kqueue());
    return length;
}

/* The journal limits the time of each episode instead, so that a run can be of any length. */
TestSuite(model, .init = fixture_start, .fini = fixture_finish);

Test(model, predicts_the_library)
{
    uint64_t first = setting("MODEL_SEED", 1);
    uint64_t wanted = setting("MODEL_STEPS", DEFAULT_STEPS);
    uint64_t seed = first;
    uint64_t taken = 0;

    while (taken < wanted)
        taken += (uint64_t)run_episode(seed++);
    fprintf(stderr, "# %" PRIu64 " steps, seeds %" PRIu64 " to %" PRIu64 "\n", taken, first,
            seed - 1);
}
