#include "fuzz/input.h"

#include <string.h>

static void take_raw(struct input *input, void *value, size_t size)
{
    size_t there = size < input->size ? size : input->size;

    memset(value, 0, size);
    memcpy(value, input->bytes, there);
    input->bytes += there;
    input->size -= there;
}

int take_byte(struct input *input)
{
    uint8_t byte;

    take_raw(input, &byte, sizeof(byte));
    return byte;
}

/* Small, next to a limit or a power of two, or anything. */
uint64_t take_extreme(struct input *input)
{
    static const uint64_t limits[] = {
        0,
        1000000000,
        INT32_MAX,
        UINT32_MAX,
        INT64_MAX / 1000000000,
        INT64_MAX / 1000000,
        INT64_MAX / 1000,
        INT64_MAX,
    };
    int shape = take_byte(input);
    uint64_t nudge = (uint64_t)(shape / 8 % 3 - 1);
    uint64_t value;

    switch (shape % 8) {
    case 0:
    case 1:
    case 2:
        return (uint64_t)shape / 8;
    case 3:
        return (uint64_t)take_byte(input);
    case 4:
    case 5:
        return limits[take_byte(input) % 8] + nudge;
    case 6:
        return (UINT64_C(1) << take_byte(input) % 64) + nudge;
    default:
        take_raw(input, &value, sizeof(value));
        return value;
    }
}

/* Mostly a few bits, as a filter may refuse any that it does not know. */
static unsigned int take_notes(struct input *input)
{
    int shape = take_byte(input);
    unsigned int notes = 0;

    if (shape % 8 == 7) {
        take_raw(input, &notes, sizeof(notes));
        return notes;
    }
    notes = shape % 8 < 3 ? 0 : 1U << shape / 8 % 5;
    notes |= shape % 8 == 1 ? NOTE_EXIT | NOTE_TRIGGER : 0;
    notes |= shape % 8 == 6 ? NOTE_ABSTIME : 0;
    return notes | (shape % 4 == 2 && shape >= 128 ? 1U << take_byte(input) % 32 : 0);
}

struct kevent take_change(struct input *input)
{
    static const short filters[] = {
        EVFILT_READ,  EVFILT_READ,     EVFILT_WRITE, EVFILT_VNODE, EVFILT_PROC,   EVFILT_SIGNAL,
        EVFILT_TIMER, EVFILT_PROCDESC, EVFILT_FS,    EVFILT_USER,  EVFILT_EXCEPT, EVFILT_TIMER,
    };
    enum { FILTERS = sizeof(filters) / sizeof(filters[0]) };
    struct kevent change = {0};
    int shape = take_byte(input) % 16;

    if (shape >= FILTERS + 2) {
        take_raw(input, &change, sizeof(change));
        return change;
    }
    change.filter = (short)(shape < FILTERS ? filters[shape] : 8 - take_byte(input) % 32);
    take_raw(input, &change.flags, sizeof(change.flags));
    /* Most random flags contradict each other, and would get no further. */
    if (change.flags & 0x0c00)
        change.flags = EV_ADD | (change.flags & (EV_ONESHOT | EV_CLEAR | EV_DISPATCH));
    change.ident = (uintptr_t)take_extreme(input);
    change.fflags = take_notes(input);
    change.data = (int64_t)take_extreme(input);
    return change;
}
