/* The count of each signal, and the knotes that follow it. */
#include "source/signal_count.h"

#include "base/process.h"

static struct subscribers signal_subscribers[LAST_SIGNAL + 1];

uint64_t skq_signal_count(int number)
{
    return skq_signals->counts[number];
}

static void count_sends(int number, uint64_t sends, bool with_announced)
{
    sigset_t mask;

    skq_mask_all(&mask);
    if (with_announced)
        sends += atomic_exchange(&skq_signals->announced[number], 0);
    if (sends != 0) {
        skq_signals->counts[number] += sends;
        FOR_EACH_COPY (copy)
            copy->counted(number);
    }
    skq_mask_restore(&mask);
}

void skq_signal_count_add(int number, uint64_t sends)
{
    if (sends != 0)
        count_sends(number, sends, false);
}

void skq_signal_announce(int number)
{
    skq_signals->announced[number]++;
}

void skq_signal_retract(int number)
{
    atomic_uint *announced = &skq_signals->announced[number];
    unsigned int sends = *announced;

    while (sends > 0 && !atomic_compare_exchange_weak(announced, &sends, sends - 1))
        continue;
}

void skq_signal_count_announced(int number)
{
    if (skq_signals->announced[number] != 0)
        count_sends(number, 0, true);
}

struct subscribers *skq_signal_subscribers(int number)
{
    return &signal_subscribers[number];
}

void skq_signal_notify(int number)
{
    skq_subscribers_notify(&signal_subscribers[number]);
}
