#include "signal/tally.h"

#include "hook/hook.h"
#include "signal/disposition.h"
#include "sys.h"

enum {
    WAITING = 1, /* the instance that is pending now has been counted */
    PREPAID = 2, /* so the catcher, if it gets that instance, must not count it again */
    MARKS = WAITING | PREPAID,
    ONE = 4,
};

enum { MOST_TAKEN_AT_ONCE = 1 << 20, NAPS_FOR_CATCHER = 100 };

static struct tally {
    _Atomic(uint64_t) word; /* ONE for each send, plus marks */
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
    tallies[number].word &= ~(uint64_t)MARKS;
}

/* An instance has left the kernel. `counted` is the mark that says that we know of it. */
static void count_departure(int number, uint64_t counted)
{
    struct tally *tally = &tallies[number];
    uint64_t word = tally->word;

    while (!atomic_compare_exchange_weak(&tally->word, &word,
                                         (word & ~(uint64_t)MARKS) + (word & counted ? 0 : ONE)))
        continue;
    if (!(word & counted))
        skq_ties_alert(&tally->ties);
}

void skq_tally_caught(int number)
{
    count_departure(number, PREPAID);
}

/* Counts a blocked signal and leaves it where it is. Returns whether it was pending. */
static bool count_in_place(int number)
{
    struct tally *tally = &tallies[number];
    uint64_t word = tally->word;

    if (signals_pending(signal_bit(number)) == 0)
        return false;
    /* If the word has changed, another thread has caught it since we looked. */
    if (!(word & WAITING) &&
        atomic_compare_exchange_strong(&tally->word, &word, (word | MARKS) + ONE)) {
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
            count_departure(number, WAITING);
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

uint64_t skq_tally_settle(uint64_t signals)
{
    uint64_t still_waiting = 0;

    while (signals != 0) {
        int number = signals_pop(&signals);
        uint64_t word = tallies[number].word;

        if (!(word & WAITING))
            continue;
        /* Gone: to sigwait(), or to a catcher that is about to use up PREPAID. */
        if (signals_pending(signal_bit(number)) != 0 ||
            !atomic_compare_exchange_strong(&tallies[number].word, &word,
                                            word & ~(uint64_t)WAITING))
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

    /* If this thread blocks it, it is pending, or on its way to another thread's catcher. */
    int saved_errno = errno;
    for (int naps = 0; naps < NAPS_FOR_CATCHER; naps++) {
        if (tallies[number].word != before || count_in_place(number))
            break;
        sys_nap();
    }
    errno = saved_errno;
    return 0;
}
