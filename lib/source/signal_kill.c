/* kill(), raise() and pthread_kill() of a watched signal. */
#include "source/signal_kill.h"

#include "base/libc.h"
#include "source/signal_count.h"
#include "source/signal_pending.h"
#include "source/signal_send.h"

#include <time.h>
#include <unistd.h>

/* The signal that this thread is sending, until its own catcher has had it. */
static THREAD_LOCAL atomic_int sending;

bool skq_kill_caught(int number)
{
    return LOAD_RELAXED(&sending) == number && atomic_exchange(&sending, 0) == number;
}

static bool is_watched(int number)
{
    return signals_have(skq_signals->watched, number) && skq_signals_are_ours();
}

/* To the process if `thread` is 0. */
static bool send_and_count(pid_t thread, int number)
{
    siginfo_t info = {.si_signo = number, .si_code = thread == 0 ? SI_USER : SI_TKILL};
    int saved_errno = errno;

    info.si_pid = skq_signals->owner;
    info.si_uid = getuid();
    skq_signal_announce(number);
    STORE_RELAXED(&sending, number);
    int error = thread == 0 ? skq_signal_send_to_process(&info, MARK_COUNTED)
                            : skq_signal_send_to_thread(thread, &info, MARK_COUNTED);
    bool is_caught = !skq_kill_caught(number);

    if (error != 0) {
        skq_signal_retract(number);
    } else {
        /* Were it still in the process's queue when its event is read, it would hide the next. */
        if (thread == 0 && !is_caught)
            skq_pending_count(number, false);
        skq_signal_count_announced(number);
    }
    errno = saved_errno;
    return error == 0;
}

/* Whether the kernel would drop the signal at the send, were it not for our catcher. */
static bool has_no_effect(int number)
{
    /* Sending one of these takes back a pending one of the opposite kind. */
    const uint64_t job_control =
        signal_bit(SIGCONT) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU);

    return overrides_in_effect() && signals_have(skq_signals->ignored & ~job_control, number) &&
           skq_signals_blocked(signal_bit(number)) == 0;
}

bool skq_kill_process(pid_t pid, int number)
{
    if (pid != skq_signals->owner || !is_watched(number))
        return false;
    if (has_no_effect(number)) {
        int saved_errno = errno;
        skq_signal_count_add(number, 1);
        errno = saved_errno;
        return true;
    }
    /* Without the overrides, the thread that calls kevent() has to be the one that keeps it. */
    if (!overrides_in_effect() && skq_signals_blocked(signal_bit(number)) != 0)
        return false;
    return send_and_count(0, number);
}

/* A thread's CPU clock is its id, inverted and shifted. That is 0 for one that has exited. */
static pid_t id_of(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

bool skq_kill_thread(pthread_t thread, int number)
{
    if (!is_watched(number))
        return false;
    if (!pthread_equal(thread, pthread_self())) {
        pid_t id = id_of(thread);
        return id != 0 && send_and_count(id, number);
    }
    if (skq_signals_blocked(signal_bit(number)) == 0)
        return false;
    /* A stale copy in this thread's queue would swallow the new signal. */
    skq_pending_claim(signal_bit(number));
    return send_and_count(skq_thread_id(), number);
}
