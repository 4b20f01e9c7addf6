/* Moving blocked signals between the kernel's queues; signal_pending.h says why. */
#include "source/signal_pending.h"

#include "base/libc.h"
#include "base/process.h"
#include "base/sys.h"
#include "source/signal_action.h"
#include "source/signal_count.h"
#include "source/signal_send.h"
#include "source/signal_threads.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 32,
    MOST_TAKEN_AT_ONCE = 1 << 20,
    MOST_WITHOUT_DATA = 128, /* FreeBSD's limit; beyond it a real-time kill() merges there too */
};

enum place { PLACE_THIS_THREAD, PLACE_PROCESS, PLACE_UNDECIDED };

/* The signals that this thread has put on its own queue, and that may still be there. */
static THREAD_LOCAL _Atomic(uint64_t) put_here;
/* Those of them that were sent to the process, and that no list has for other threads to claim. */
static THREAD_LOCAL _Atomic(uint64_t) unlisted;

static struct kept_signal *kept_of(int number)
{
    return &skq_signals->kept_signals[number];
}

/* Everything from here to put_back() runs under the signal lock. */

static bool is_holder(int number)
{
    return signals_have(put_here, number) && kept_of(number)->holder == skq_thread_id();
}

static bool is_current(const struct kept_signal *kept, int mark)
{
    return kept->holder != 0 && mark == kept->mark;
}

/* A generation that we have not reached yet comes from the program that ran before an exec(). */
static bool is_copy(const struct kept_signal *kept, int mark)
{
    uint64_t generation = (uint64_t)(mark & MARK_GENERATION);
    return generation != 0 && generation <= kept->generation;
}

static bool make_room(struct kept_signal *kept)
{
    if (kept->end < kept->capacity)
        return true;

    size_t capacity = kept->capacity == 0 ? FIRST_CAPACITY : 2 * kept->capacity;
    siginfo_t *infos = mmap(NULL, capacity * sizeof(*infos), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (infos == MAP_FAILED)
        return false;
    if (kept->capacity > 0) {
        memcpy(infos, kept->infos, kept->end * sizeof(*infos));
        munmap(kept->infos, kept->capacity * sizeof(*infos));
    }
    kept->infos = infos;
    kept->capacity = capacity;
    return true;
}

static bool is_for_one_thread(const siginfo_t *info)
{
    return info->si_code == SI_TKILL;
}

/* Linux aims these two at the thread whose write has failed, but makes them look like a kill(). */
static bool is_from_failed_write(const siginfo_t *unmarked)
{
    return (unmarked->si_signo == SIGPIPE || unmarked->si_signo == SIGXFSZ) &&
           unmarked->si_code == SI_USER && unmarked->si_pid == skq_signals->owner;
}

static bool merges(const struct kept_signal *kept, const siginfo_t *info)
{
    if (signal_is_real_time(info->si_signo))
        return kept->end - kept->first >= MOST_WITHOUT_DATA &&
               (info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_TIMER);
    for (size_t i = kept->first; i < kept->end; i++) {
        if (is_for_one_thread(&kept->infos[i]) == is_for_one_thread(info))
            return true;
    }
    return false;
}

/* Moves all that this thread can see of the signal to our list. Returns how many were new. */
static uint64_t take(int number)
{
    struct kept_signal *kept = kept_of(number);
    /* An ordinary signal can be in each of the two queues once. */
    int most = signal_is_real_time(number) ? MOST_TAKEN_AT_ONCE : 2;
    uint64_t sends = 0;
    siginfo_t info;
    sigset_t set;

    /* The holder's queue knows better than the list, as the program may have read a signalfd. */
    if (is_holder(number))
        kept->first = kept->end = 0;
    signals_to_sigset(signal_bit(number), &set);
    for (; most > 0 && make_room(kept) && sys_take_signal(&set, &info) > 0; most--) {
        int mark = skq_signal_unmark(&info);

        if (mark == UNMARKED && is_from_failed_write(&info))
            info.si_code = SI_TKILL;
        if (mark == UNMARKED && skq_action_counts(&info))
            sends++;
        if (is_copy(kept, mark) && !(is_current(kept, mark) && is_holder(number)))
            continue;
        if (!merges(kept, &info))
            kept->infos[kept->end++] = info;
    }
    kept->holder = 0;
    put_here &= ~signal_bit(number);
    unlisted &= ~signal_bit(number);
    skq_signals->left &= ~signal_bit(number);
    return sends;
}

static void empty_list(int number)
{
    struct kept_signal *kept = kept_of(number);

    kept->first = kept->end = 0;
    kept->holder = 0;
    skq_signals->kept &= ~signal_bit(number);
}

/* A thread's queue has room for one, and only one that is for the process can wait in the list. */
static void put_threads_own_first(struct kept_signal *kept)
{
    siginfo_t *infos = kept->infos + kept->first;

    if (kept->end - kept->first == 2 && is_for_one_thread(&infos[1])) {
        siginfo_t for_process = infos[0];
        infos[0] = infos[1];
        infos[1] = for_process;
    }
}

/* Gives the list back to the kernel, and returns whether there was anything in it. */
static bool put_back(int number, enum place place)
{
    struct kept_signal *kept = kept_of(number);
    int plain_mark = signals_have(skq_signals->watched, number) ? MARK_COUNTED : UNMARKED;
    /* Without the overrides we would miss the holder's fetching it, and hand it out twice. */
    bool stays_listed = place == PLACE_THIS_THREAD && overrides_in_effect();
    bool had_any = kept->first < kept->end;
    size_t listed = 0;

    if (had_any && !signal_is_real_time(number))
        put_threads_own_first(kept);
    kept->mark = MARK_COUNTED | (int)(kept->generation++ % MARK_GENERATION + 1);
    kept->holder = skq_thread_id();
    for (size_t i = kept->first; i < kept->end; i++) {
        const siginfo_t *info = &kept->infos[i];
        bool is_listed = stays_listed && !is_for_one_thread(info);

        if (place == PLACE_PROCESS && !is_for_one_thread(info)) {
            skq_signals->left |= signal_bit(number);
            skq_signal_send_to_process(info, plain_mark);
        } else if (signals_have(put_here, number) && !signal_is_real_time(number)) {
            /* This thread's queue has room for one, so a listed one waits for the next claim. */
            kept->holder = is_listed ? 0 : kept->holder;
        } else {
            skq_signal_send_to_thread(skq_thread_id(), info, is_listed ? kept->mark : plain_mark);
            put_here |= signal_bit(number);
            unlisted |= is_listed || is_for_one_thread(info) ? 0 : signal_bit(number);
        }
        if (is_listed)
            kept->infos[listed++] = *info;
    }
    kept->first = 0;
    kept->end = listed;
    if (listed == 0)
        empty_list(number);
    else
        skq_signals->kept |= signal_bit(number);
    return had_any;
}

static bool has_other_receiver(int number)
{
    pid_t thread = skq_signals->receivers[number];

    return thread != 0 && thread != skq_thread_id() &&
           skq_action_treatment(number) != TREATMENT_NOTHING &&
           syscall(SYS_tgkill, (pid_t)skq_signals->owner, thread, 0) == 0;
}

/* Leaving a handler unblocks signals, and no override sees it. */
static bool may_be_delivered_unasked(int number)
{
    enum treatment treatment = skq_action_treatment(number);
    return treatment == TREATMENT_HANDLER || treatment == TREATMENT_STOP;
}

static enum place choose_place(int number, bool is_overdue)
{
    bool needs_delivery = may_be_delivered_unasked(number);
    pid_t thread;

    if (has_other_receiver(number))
        return PLACE_PROCESS;
    if (!needs_delivery && overrides_in_effect())
        return PLACE_THIS_THREAD;

    int error = skq_threads_find_receiver(number, &thread);
    if (error == 0) {
        skq_signals->receivers[number] = thread;
        return PLACE_PROCESS;
    }
    if (error == ESRCH || !needs_delivery)
        return PLACE_THIS_THREAD;
    /* We cannot tell just now, so a thread that wants the signal is given time to take it. */
    if (error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM)
        return is_overdue ? PLACE_THIS_THREAD : PLACE_UNDECIDED;
    return PLACE_PROCESS;
}

static bool count_blocked(int number, bool is_overdue)
{
    enum place place = choose_place(number, is_overdue);
    uint64_t sends = 0;
    sigset_t mask;

    skq_signals_lock(&mask);
    /*
     * Another thread may be starting to wait for the signal, or unblocking it. It does that and
     * then reads `kept`; we set `kept` and then look. So it waits for the lock and claims the
     * signal, or else we see that it wants it, or Linux has given it the signal.
     */
    skq_signals->kept |= signal_bit(number);
    if (place == PLACE_THIS_THREAD && has_other_receiver(number))
        place = PLACE_PROCESS;
    bool decides =
        place != PLACE_UNDECIDED && skq_signals->waiters[number] <= 0 && make_room(kept_of(number));
    if (decides) {
        sends = take(number);
        if (put_back(number, place) && sends == 0)
            skq_signals->repeats++;
    } else if (kept_of(number)->end == 0) {
        empty_list(number);
    }
    skq_signals_unlock(&mask);
    /* Only now, because a thread that hears of the signal may fetch it at once. */
    skq_signal_count_add(number, sends);
    return decides;
}

NOINLINE bool skq_pending_count(int number, bool is_overdue)
{
    return skq_signals_pending(signal_bit(number)) == 0 || count_blocked(number, is_overdue);
}

uint64_t skq_pending_undelivered(uint64_t signals)
{
    uint64_t undelivered = 0;

    signals &= process_never_had_threads() ? 0 : skq_signals->kept | unlisted;
    while (signals != 0) {
        int number = signals_pop(&signals);
        undelivered |= may_be_delivered_unasked(number) ? signal_bit(number) : 0;
    }
    return undelivered;
}

NOINLINE void skq_pending_pass_on(int number)
{
    if (choose_place(number, false) == PLACE_PROCESS)
        count_blocked(number, false);
}

bool skq_pending_has_echo(const struct pending_observer *observer)
{
    return observer->repeats != skq_signals->repeats;
}

/*
 * Putting a signal back wakes every signalfd, just as a send does. Taking it again each time would
 * never end. But a send may have come at the same moment, so such an echo cannot just be ignored:
 * only /proc can tell whether the process's queue has a signal behind the one in the thread's.
 */
uint64_t skq_pending_observe(struct pending_observer *observer, uint64_t signals)
{
    uint64_t repeats = skq_signals->repeats;
    bool is_echo = observer->repeats != repeats;
    uint64_t undecided = 0;

    observer->repeats = repeats;
    signals = skq_signals_pending(signals);
    if (is_echo) {
        uint64_t known = signals & (put_here | skq_signals->left);
        uint64_t shared = 0;

        if ((known & ~skq_signals->left) != 0 && skq_threads_shared_pending(&shared) != 0)
            undecided = known & ~skq_signals->left;
        signals &= ~known | (shared & ~skq_signals->left);
    }
    while (signals != 0) {
        int number = signals_pop(&signals);
        if (!count_blocked(number, false))
            undecided |= signal_bit(number);
    }
    return undecided;
}

uint64_t skq_pending_claimable(void)
{
    return skq_signals->kept | (overrides_in_effect() ? put_here : 0);
}

NOINLINE void skq_pending_claim(uint64_t signals)
{
    signals &= skq_pending_claimable();
    if (signals == 0 || !skq_signals_are_ours())
        return;

    int saved_errno = errno;
    while (signals != 0) {
        int number = signals_pop(&signals);
        bool is_watched = signals_have(skq_signals->watched, number);
        uint64_t sends = 0;
        sigset_t mask;

        skq_signals_lock(&mask);
        if (!is_holder(number)) {
            sends = take(number);
            put_back(number, is_watched ? PLACE_THIS_THREAD : PLACE_PROCESS);
        }
        skq_signals_unlock(&mask);
        skq_signal_count_add(number, sends);
    }
    errno = saved_errno;
}

NOINLINE void skq_pending_start_waiting(uint64_t signals)
{
    for (uint64_t rest = signals; rest != 0;)
        skq_signals->waiters[signals_pop(&rest)]++;
    skq_pending_claim(signals);
}

void skq_pending_stop_waiting(uint64_t signals)
{
    while (signals != 0)
        skq_signals->waiters[signals_pop(&signals)]--;
}

void skq_pending_set_receiver(uint64_t signals)
{
    while (signals != 0)
        skq_signals->receivers[signals_pop(&signals)] = skq_thread_id();
}

COLD static bool receive_copy(int number, int mark)
{
    struct kept_signal *kept = kept_of(number);
    sigset_t mask;

    skq_signals_lock(&mask);
    bool is_stale = is_copy(kept, mark) && !is_current(kept, mark);
    if (is_current(kept, mark) && ++kept->first == kept->end) {
        empty_list(number);
        put_here &= ~signal_bit(number);
    }
    skq_signals_unlock(&mask);
    return !is_stale;
}

bool skq_pending_receive(siginfo_t *info)
{
    int number = info->si_signo;
    int mark = skq_signal_unmark(info);

    if (mark & MARK_GENERATION)
        return receive_copy(number, mark);
    if (signals_have(skq_signals->left, number))
        skq_signals->left &= ~signal_bit(number);
    if (mark == UNMARKED)
        skq_signal_count_add(number, skq_action_counts(info));
    else
        skq_signal_count_announced(number);
    return true;
}

void skq_pending_discard(int number)
{
    int saved_errno = errno;
    sigset_t mask;

    skq_signals_lock(&mask);
    uint64_t sends = take(number);
    empty_list(number);
    skq_signals_unlock(&mask);
    skq_signal_count_add(number, sends);
    errno = saved_errno;
}

void skq_pending_withdraw(int number)
{
    /* Linux discards a pending signal when it is given a disposition that ignores it. */
    if (signals_have(skq_signals->kept | skq_signals->left | put_here, number) ||
        skq_action_treatment(number) == TREATMENT_NOTHING)
        take(number);
}

void skq_pending_restore(int number)
{
    put_back(number, PLACE_PROCESS);
    skq_signals->left &= ~signal_bit(number);
}

void skq_pending_forget(void)
{
    for (uint64_t signals = skq_signals->ever_watched; signals != 0;) {
        int number = signals_pop(&signals);
        /* Another thread may have been growing the list at the fork. */
        *kept_of(number) = (struct kept_signal){0};
        skq_signals->announced[number] = 0;
    }
    for (int number = 1; number <= LAST_SIGNAL; number++)
        STORE_RELAXED(&skq_signals->waiters[number], 0);
    skq_signals->kept = skq_signals->left = put_here = unlisted = 0;
}
