/* Seeded random numbers that are the same on every platform. */
#ifndef TESTS_MODEL_DICE_H
#define TESTS_MODEL_DICE_H

#include <stdbool.h>
#include <stdint.h>

void dice_seed(uint64_t seed);
uint64_t roll(void);
int below(int limit);
bool one_in(int odds);

#define ONE_OF(array) ((array)[below((int)(sizeof(array) / sizeof((array)[0])))])

/* A number from the environment, for choosing the seed and the length of a run. */
uint64_t setting(const char *name, uint64_t fallback);

#endif
