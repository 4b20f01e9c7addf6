/* Queueing a signal for this process with a siginfo of our choice. */
#include "source/signal_send.h"

#include "base/process.h"
#include "base/sys.h"

enum {
    MARK_TAG = 0x7f000000,
    MARK_WAS_TKILL = 0x00800000, /* Linux lets us give another thread SI_QUEUE, but not SI_TKILL */
};

pid_t skq_thread_id(void)
{
    static THREAD_LOCAL _Atomic(pid_t) thread;
    static THREAD_LOCAL _Atomic(pid_t) process;
    pid_t owner = skq_signals->owner;

    if (process != owner) {
        thread = sys_gettid();
        process = owner;
    }
    return thread;
}

static int queue_for_thread(pid_t thread, const siginfo_t *info)
{
    pid_t process = skq_signals->owner;
    return syscall(SYS_rt_tgsigqueueinfo, process, thread, info->si_signo, info) < 0 ? errno : 0;
}

/* qemu-user clears si_errno, so there the mark takes the place of si_uid. */
COLD static void choose_mark_field(void)
{
    siginfo_t info = {.si_signo = SIGXFSZ, .si_errno = MARK_COUNTED, .si_code = SI_QUEUE};
    sigset_t probe;
    sigset_t mask;

    signals_to_sigset(signal_bit(SIGXFSZ), &probe);
    skq_mask_all(&mask);
    if (queue_for_thread(skq_thread_id(), &info) == 0)
        sys_take_signal(&probe, &info);
    skq_mask_restore(&mask);
    bool is_cleared = info.si_code == SI_QUEUE && info.si_errno == 0;
    skq_signals->mark_field = is_cleared ? MARK_IN_UID : MARK_IN_ERRNO;
}

static int *mark_in(siginfo_t *info)
{
    return skq_signals->mark_field == MARK_IN_UID ? (int *)&info->si_uid : &info->si_errno;
}

int skq_signal_unmark(siginfo_t *info)
{
    int mark = *mark_in(info);

    if ((mark & MARK_TAG) != MARK_COUNTED)
        return UNMARKED;
    info->si_errno = 0;
    if (skq_signals->mark_field == MARK_IN_UID)
        info->si_uid = info->si_pid == skq_signals->owner ? getuid() : (uid_t)-1;
    if (mark & MARK_WAS_TKILL)
        info->si_code = SI_TKILL;
    return mark & ~MARK_WAS_TKILL;
}

static siginfo_t with_mark(const siginfo_t *info, int mark)
{
    siginfo_t marked = *info;

    if (mark == UNMARKED)
        return marked;
    if (skq_signals->mark_field == MARK_FIELD_UNKNOWN)
        choose_mark_field();
    *mark_in(&marked) = mark;
    /*
     * At RLIMIT_SIGPENDING Linux strips a real-time kill() down to this. Sent again as it is, it
     * would lose its mark too, and be counted for ever. As SI_QUEUE it is refused instead.
     */
    if (signal_is_real_time(info->si_signo) && info->si_code == SI_USER && info->si_pid == 0)
        marked.si_code = SI_QUEUE;
    return marked;
}

int skq_signal_send_to_process(const siginfo_t *info, int mark)
{
    siginfo_t marked = with_mark(info, mark);

    /* Under our own thread id Linux takes any siginfo, and offers us the signal first. */
    return syscall(SYS_rt_sigqueueinfo, skq_thread_id(), info->si_signo, &marked) < 0 ? errno : 0;
}

int skq_signal_send_to_thread(pid_t thread, const siginfo_t *info, int mark)
{
    bool is_other = thread != skq_thread_id();
    siginfo_t marked = with_mark(info, is_other ? mark | MARK_WAS_TKILL : mark);

    if (is_other)
        marked.si_code = SI_QUEUE;
    return queue_for_thread(thread, &marked);
}
