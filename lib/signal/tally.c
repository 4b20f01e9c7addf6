#include "signal/tally.h"

#include "hook/hook.h"
#include "process.h"
#include "signal/disposition.h"
#include "sys.h"

enum {
    COUNTED = 1, /* the instance that is pending has been counted, and must not be when it leaves */
    ONE = 2,
};

enum { MOST_TAKEN_AT_ONCE = 1 << 20, NAPS_FOR_CATCHER = 50 };

static struct tally {
    _Atomic(uint64_t) word; /* ONE for each send, plus COUNTED */
    struct tie_list ties;
} tallies[LAST_SIGNAL + 1];

struct tie_list *skq_tally_ties(int number)
{
    return &tallies[number].ties;
}

uint64_t skq_tally_count(int number)
{
    return tallies[number].word / ONE;
}

void skq_tally_start(int number)
{
    tallies[number].word &= ~(uint64_t)COUNTED;
}

void skq_tally_caught(int number)
{
    struct tally *tally = &tallies[number];
    uint64_t word = tally->word;

    while (!atomic_compare_exchange_weak(&tally->word, &word,
                                         word & COUNTED ? word - COUNTED : word + ONE))
        continue;
    if (!(word & COUNTED))
        skq_ties_alert(&tally->ties);
}

/* Counts a blocked signal and leaves it where it is. Returns whether it was pending. */
static bool count_in_place(int number)
{
    struct tally *tally = &tallies[number];
    uint64_t word = tally->word;

    if (signals_pending(signal_bit(number)) == 0)
        return false;
    /* If the word has changed, another thread has caught it since we looked. */
    if (!(word & COUNTED) &&
        atomic_compare_exchange_strong(&tally->word, &word, word + ONE + COUNTED)) {
        skq_signals_unsettled |= signal_bit(number);
        skq_ties_alert(&tally->ties);
    }
    return true;
}

/* Linux says nothing of a second send while the first is pending, so the first has to go. */
static void take(uint64_t signals)
{
    siginfo_t info;
    sigset_t set;

    signals_to_sigset(signals, &set);
    for (int taken = 0; taken < MOST_TAKEN_AT_ONCE; taken++) {
        int number = sys_take_signal(&set, &info);
        if (number < 0)
            break;
        if (skq_disposition_counts(number, &info))
            skq_tally_caught(number);
    }
}

void skq_tally_pending(uint64_t signals)
{
    uint64_t blocked = signals_blocked(signals);
    uint64_t unwanted = 0;

    while (signals != 0) {
        int number = signals_pop(&signals);
        enum treatment treatment = skq_disposition_treatment(number);
        bool is_blocked = (blocked & signal_bit(number)) != 0;

        if (treatment == TREATMENT_HANDLER && is_blocked)
            count_in_place(number);
        else if (treatment == TREATMENT_NOTHING || is_blocked)
            unwanted |= signal_bit(number);
    }
    if (unwanted != 0)
        take(unwanted);
}

/*
 * Between leaving the kernel's queue and reaching another thread's catcher, a signal is nowhere
 * to be seen. False if it never turns up, as when sigwait() has taken it.
 */
static bool await_sighting(int number, uint64_t word)
{
    for (int naps = 0; naps < NAPS_FOR_CATCHER; naps++) {
        if (tallies[number].word != word || count_in_place(number))
            return true;
        if (skq_process_is_single_threaded())
            break;
        sys_nap();
    }
    return false;
}

uint64_t skq_tally_settle(uint64_t signals)
{
    uint64_t still_waiting = 0;

    while (signals != 0) {
        int number = signals_pop(&signals);
        uint64_t word = tallies[number].word;

        if ((word & COUNTED) &&
            (await_sighting(number, word) ||
             !atomic_compare_exchange_strong(&tallies[number].word, &word, word - COUNTED)))
            still_waiting |= signal_bit(number);
    }
    return still_waiting;
}

int skq_tally_kill_self(int number)
{
    uint64_t before = tallies[number].word;

    /* Still a signal to the process, but offered to this thread first, as BSD does. */
    if (libc()->kill(sys_gettid(), number) < 0)
        return -1;

    int saved_errno = errno;
    await_sighting(number, before);
    errno = saved_errno;
    return 0;
}
