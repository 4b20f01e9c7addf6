/* Keeps the accounts, and checks what holds for the events of every filter. */
#include "conservation/watch.h"

#include <inttypes.h>

/* udata is a generation above an index. */
enum { INDEX_BITS = 16, DECOY = (1 << INDEX_BITS) - 1 };
enum { MOST_WATCHES = 8 * MOST_OF_A_KIND, MOST_EXPLAINED = 10 };

int outer_queue;
int inner_queue;

static struct watch watches[MOST_WATCHES];
static atomic_int watch_count;

/* Watches that are owed something, and one more while the main thread may add to them. */
static atomic_int outstanding;
static sem_t all_settled;

void await_post(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        require(errno == EINTR);
}

void watches_start(void)
{
    outer_queue = must(kqueue());
    inner_queue = must(kqueue());
    must(sem_init(&all_settled, 0, 0));
}

void watches_finish(void)
{
    while (watch_count > 0)
        pthread_mutex_destroy(&watches[--watch_count].own_lock);
    sem_destroy(&all_settled);
    close(outer_queue);
    close(inner_queue);
    reclaim();
}

int draw_queue(void)
{
    return plan.has[WITH_NESTING] && one_in(2) ? inner_queue : outer_queue;
}

struct watch *watch_create(const char *name, int queue, int ident, int filter, int mode,
                           event_handler *handle)
{
    require(watch_count < MOST_WATCHES);
    struct watch *watch = &watches[watch_count];

    *watch = (struct watch){
        .name = name,
        .queue = queue,
        .ident = (uintptr_t)ident,
        .filter = filter,
        .mode = mode,
        .handle = handle,
        .lock = &watch->own_lock,
    };
    pthread_mutex_init(&watch->own_lock, NULL);
    watch_count++;
    note_progress();
    return watch;
}

void add_decoy(int queue, int ident, int filter, int mode)
{
    struct kevent change = make_change((uintptr_t)ident, filter, EV_ADD | mode, 0, 0);

    check(submit(queue, with_udata(change, DECOY)) == 0, "adding %d to filter %d failed: errno %d",
          ident, filter, errno);
}

static void describe(const struct watch *watch)
{
    say("%s %" PRIuPTR " in the %s queue, filter %d, mode %#x, fflags %#x, data %" PRId64
        ", %s: %" PRId64 " of %" PRId64 " reported%s",
        watch->name, watch->ident, watch->queue == outer_queue ? "outer" : "inner", watch->filter,
        watch->mode, watch->fflags, watch->data, watch->is_armed ? "armed" : "not armed",
        watch->done, watch->due, watch->awaits_eof ? ", and no EV_EOF" : "");
}

void reject_event(const struct watch *watch, const struct kevent *event, const char *why)
{
    say("%s: ident %" PRIuPTR ", filter %d, flags %#x, fflags %#x, data %" PRId64 ", udata %p", why,
        event->ident, event->filter, event->flags, event->fflags, event->data, event->udata);
    if (watch != NULL)
        describe(watch);
    fail();
}

bool watch_is_owed(const struct watch *watch)
{
    return watch->due - watch->done > watch->slack || watch->awaits_eof;
}

bool watch_is_exclusive(const struct watch *watch)
{
    return (watch->mode & (EV_ONESHOT | EV_DISPATCH)) != 0;
}

void watch_lock(struct watch *watch)
{
    pthread_mutex_lock(watch->lock);
}

void watch_unlock(struct watch *watch)
{
    if (watch->is_outstanding != watch_is_owed(watch)) {
        watch->is_outstanding = !watch->is_outstanding;
        note_progress();
        if (watch->is_outstanding)
            outstanding++;
        else if (--outstanding == 0)
            sem_post(&all_settled);
    }
    pthread_mutex_unlock(watch->lock);
}

void watch_credit(struct watch *watch, int64_t amount)
{
    if (amount > 0 && watch->done < watch->due)
        note_progress();
    watch->done += amount;
}

void watch_change(struct watch *watch, int flags)
{
    struct kevent change =
        make_change(watch->ident, watch->filter, flags, watch->fflags, watch->data);
    uintptr_t udata = (uintptr_t)watch->generation << INDEX_BITS | (uintptr_t)(watch - watches);

    if (submit(watch->queue, with_udata(change, udata)) != 0) {
        say("a change with flags %#x failed: errno %d", flags, errno);
        describe(watch);
        fail();
    }
}

static void arm_by(struct watch *watch, int flags)
{
    watch->generation++;
    watch->is_armed = true;
    watch_change(watch, flags);
}

void watch_arm(struct watch *watch)
{
    arm_by(watch, EV_ADD | EV_ENABLE | watch->mode);
}

void watch_start(struct watch *watch)
{
    watch_lock(watch);
    watch_arm(watch);
    watch_unlock(watch);
    note_progress();
}

static void handle_and_rearm(struct watch *watch, const struct kevent *event)
{
    bool wants_more = watch->handle(watch, event);

    if (wants_more == watch->is_armed)
        return;
    if (!wants_more) {
        watch->is_armed = false;
        watch_change(watch, random_below(2) == 0 ? EV_DISABLE : EV_DELETE);
    } else if (watch->mode & EV_DISPATCH) {
        arm_by(watch, EV_ENABLE);
    } else {
        watch_arm(watch);
    }
}

/* NULL for a decoy. */
static struct watch *watch_of(const struct kevent *event)
{
    int index = (int)((uintptr_t)event->udata & DECOY);

    if (index == DECOY)
        return NULL;
    check_report(NULL, event,
                 index < watch_count && event->ident == watches[index].ident &&
                     event->filter == watches[index].filter && !(event->flags & EV_ERROR),
                 "an event that matches no registration");
    return &watches[index];
}

void dispatch(const struct kevent *event, int collector, uint64_t call)
{
    struct watch *watch = watch_of(event);

    if (watch == NULL)
        return;
    watch_lock(watch);
    check_report(watch, event, watch->last_call[collector] != call, "twice in one call");
    watch->last_call[collector] = call;

    bool is_current = watch->is_armed && (uintptr_t)event->udata >> INDEX_BITS == watch->generation;
    if (watch_is_exclusive(watch)) {
        check_report(watch, event, is_current, "a second event from one arming");
        watch->is_armed = false;
    }
    /* In the other modes, another thread may have changed it since this event was collected. */
    if (is_current)
        handle_and_rearm(watch, event);
    watch_unlock(watch);
}

void round_open(void)
{
    outstanding++;
}

void round_await(void)
{
    if (--outstanding != 0)
        await_post(&all_settled);
}

void check_queues_are_quiet(void)
{
    const int queues[] = {inner_queue, outer_queue};
    uint64_t call = UINT64_MAX;
    struct kevent event;

    for (int i = 0; i < COUNT_OF(queues); i++) {
        while (collect(queues[i], &event, 1) > 0) {
            struct watch *watch = watch_of(&event);
            /* One that stays armed may have an edge left over from what it has reported. */
            check_report(watch, &event,
                         watch == NULL || (watch->is_armed && watch->mode == EV_CLEAR),
                         "an event after everything was reported");
            dispatch(&event, MOST_WAITERS, call--);
        }
    }
}

void explain_outstanding(void)
{
    int owed = 0;

    for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
        if (pthread_mutex_trylock(watch->lock) != 0) {
            say("a thread is stuck on %s %" PRIuPTR, watch->name, watch->ident);
            continue;
        }
        if (watch_is_owed(watch) && owed++ < MOST_EXPLAINED)
            describe(watch);
        pthread_mutex_unlock(watch->lock);
    }
    say("%d of %d registrations are owed an event", owed, watch_count);
}
