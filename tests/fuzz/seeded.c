/* The harness on seeded random bytes. FUZZ_SEED is the first seed, and FUZZ_INPUTS their count. */
#include "fuzz/harness.h"
#include "fuzz/targets.h"
#include "model/dice.h"
#include "support/support.h"

#include <inttypes.h>

enum { DEFAULT_INPUTS = 60, INPUT_SIZE = 6000, SECONDS_PER_INPUT = 120 };

/* Each input has a time limit instead, so that a run can be of any length. */
TestSuite(hostile, .init = fixture_start, .fini = fixture_finish);

Test(hostile, each_change_works_or_gets_an_errno)
{
    uint64_t first = setting("FUZZ_SEED", 1);
    uint64_t count = setting("FUZZ_INPUTS", DEFAULT_INPUTS);
    uint8_t bytes[INPUT_SIZE];
    long events = 0;

    targets_start();
    for (uint64_t seed = first; seed - first < count; seed++) {
        /* Beforehand, as a failure is a crash. */
        fprintf(stderr, "# FUZZ_SEED=%" PRIu64 "\n", seed);
        alarm(SECONDS_PER_INPUT);
        dice_seed(seed);
        for (int i = 0; i < INPUT_SIZE; i++)
            bytes[i] = (uint8_t)roll();
        events += harness_run(bytes, sizeof(bytes));
    }
    targets_finish();
    fprintf(stderr, "# %ld events\n", events);
    cr_assert(events > 0, "no input got as far as an event");
}
