/* The count of each signal, and the knotes that follow it. */
#include "source/signal_count.h"

static struct subscribers signal_subscribers[LAST_SIGNAL + 1];

uint64_t skq_signal_count(int number)
{
    return skq_signals->counts[number];
}

void skq_signal_count_add(int number, uint64_t sends)
{
    if (sends == 0)
        return;
    skq_signals->counts[number] += sends;
    FOR_EACH_COPY (copy)
        copy->counted(number);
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
    skq_signal_count_add(number, atomic_exchange(&skq_signals->announced[number], 0));
}

struct subscribers *skq_signal_subscribers(int number)
{
    return &signal_subscribers[number];
}

void skq_signal_notify(int number)
{
    skq_subscribers_notify(&signal_subscribers[number]);
}
