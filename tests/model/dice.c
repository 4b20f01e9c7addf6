#include "model/dice.h"

#include <stdlib.h>

static uint64_t state;

void dice_seed(uint64_t seed)
{
    state = seed;
}

/* SplitMix64, under which neighbouring seeds give unrelated sequences. */
uint64_t roll(void)
{
    uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

int below(int limit)
{
    return (int)(roll() % (uint64_t)limit);
}

bool one_in(int odds)
{
    return below(odds) == 0;
}

uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text != NULL && *text != '\0' ? strtoull(text, NULL, 0) : fallback;
}
