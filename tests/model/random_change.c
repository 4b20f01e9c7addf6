/* Makes up changes: mostly sensible ones, with every flag and every mistake now and then. */
#include "model/steps.h"

static const short filters[] = {EVFILT_READ,  EVFILT_READ, EVFILT_READ,  EVFILT_WRITE,
                                EVFILT_WRITE, EVFILT_USER, EVFILT_TIMER, EVFILT_SIGNAL};
static const uintptr_t own_idents[] = {0, 1, 7, UINTPTR_MAX};

static short favoured_filters[6];
static int mode_odds;
static bool uses_read_marks;
static bool uses_write_marks;
static bool uses_force;
static uintptr_t serial;

void changes_start(void)
{
    for (int i = 0; i < COUNT_OF(favoured_filters); i++)
        favoured_filters[i] = ONE_OF(filters);
    mode_odds = 2 + below(6);
    uses_read_marks = one_in(2);
    uses_write_marks = one_in(3);
    uses_force = one_in(2);
    serial = 0;
}

static unsigned int sometimes(int odds, unsigned int bits)
{
    return one_in(odds) ? bits : 0;
}

static unsigned short random_flags(bool exists)
{
    static const unsigned int actions[] = {
        0,         EV_ADD,    EV_ADD,     EV_ADD | EV_ENABLE, EV_ENABLE,
        EV_ENABLE, EV_DELETE, EV_DISABLE, EV_DELETE,          EV_ADD | EV_DISABLE,
    };
    unsigned int flags = exists || one_in(5) ? ONE_OF(actions) : EV_ADD;

    flags |= sometimes(2 * mode_odds, EV_ONESHOT);
    flags |= sometimes(mode_odds, EV_CLEAR);
    flags |= sometimes(2 * mode_odds, EV_DISPATCH);
    flags |= sometimes(12, EV_RECEIPT);
    flags |= sometimes(20, uses_force ? EV_FORCEONESHOT : 0);
    flags |= sometimes(flags & EV_ADD ? 60 : 4, EV_KEEPUDATA);
    flags |= sometimes(20, (unsigned int)roll() & (EV_SYSFLAGS | EV_DELETE | EV_ENABLE));
    return (unsigned short)flags;
}

static uintptr_t random_ident(int filter)
{
    static const uintptr_t impossible[] = {0x7fffffff, 0x80000000, UINTPTR_MAX};

    if (filter == EVFILT_USER || filter == EVFILT_TIMER)
        return ONE_OF(own_idents);
    if (one_in(60))
        return ONE_OF(impossible);
    if (filter == EVFILT_SIGNAL)
        return (uintptr_t)pick_signal();
    return (uintptr_t)(one_in(10) ? pick_number() : pick_open(ANY_KIND));
}

/* No timer may expire while an episode runs, or its outcome would depend on the machine's speed. */
static void choose_timer(struct kevent *change, const struct registration *existing)
{
    static const unsigned int units[] = {0, NOTE_SECONDS, NOTE_MSECONDS, NOTE_USECONDS,
                                         NOTE_NSECONDS};
    static const int64_t distant[] = {INT64_MAX, INT64_MAX - 1, INT64_C(1) << 62};
    bool is_once = (existing != NULL ? existing->stored.flags : change->flags) & EV_ONESHOT;

    change->fflags = ONE_OF(units);
    if (one_in(4)) {
        change->fflags |= sometimes(2, NOTE_ABSTIME);
        change->data = ONE_OF(distant);
    } else if (!is_once || one_in(2)) {
        change->fflags |= NOTE_ABSTIME;
        change->data = below(1000);
    }
    if (one_in(30))
        change->data = -1;
    change->fflags |= sometimes(30, one_in(2) ? NOTE_SECONDS | NOTE_USECONDS : 0x20);
}

static void choose_user(struct kevent *change)
{
    static const unsigned int operations[] = {NOTE_FFNOP, NOTE_FFAND, NOTE_FFOR, NOTE_FFCOPY};

    change->fflags = ONE_OF(operations);
    change->fflags |= (unsigned int)roll() & 0x80000f;
    change->fflags |= sometimes(2, NOTE_TRIGGER);
    change->data = below(100) - 10;
}

static void choose_marks(struct kevent *change)
{
    if (change->filter == EVFILT_READ) {
        change->fflags = sometimes(3, uses_read_marks ? NOTE_LOWAT : 0);
        change->fflags |= sometimes(12, NOTE_FILE_POLL);
        change->data = below(one_in(8) ? 20000 : 10);
    } else if (uses_write_marks) {
        change->fflags = sometimes(2, NOTE_LOWAT);
        change->data = below(9000);
    }
}

/* No two changes have the same udata or ext, so that an event shows which one it came from. */
static struct kevent labelled(struct kevent change)
{
    change.udata = (void *)++serial; // NOLINT(performance-no-int-to-ptr)
    for (int i = 0; i < COUNT_OF(change.ext); i++)
        change.ext[i] = roll();
    return change;
}

struct kevent random_change(const struct file *queue)
{
    static const short unknown_filters[] = {0, 0, 1, -100};
    struct kevent change = {0};

    change.filter = ONE_OF(favoured_filters);
    change.ident = random_ident(change.filter);
    const struct registration *existing = find_registration(queue, change.ident, change.filter);
    change.flags = random_flags(existing != NULL);
    if (change.filter == EVFILT_TIMER)
        choose_timer(&change, existing);
    else if (change.filter == EVFILT_USER)
        choose_user(&change);
    else
        choose_marks(&change);
    if (one_in(100) || (queue != NULL && is_unpredictable(queue, &change)))
        change.filter = ONE_OF(unknown_filters);
    return labelled(change);
}

struct kevent random_trigger(void)
{
    return labelled(make_change(ONE_OF(own_idents), EVFILT_USER, 0, NOTE_TRIGGER, 0));
}
