/* What each EV_ action does. */
#include "core/change.h"

#include "base/sys.h"
#include "core/recheck.h"
#include "fd/number.h"
#include "fd/subscription.h"
#include "fd/unhooked.h"

bool skq_change_is_trigger(const struct change *change)
{
    return change->filter == EVFILT_USER && !(change->flags & (EV_DELETE | EV_RECEIPT));
}

static int not_open(struct queue *queue)
{
    return refuse(queue, EBADF, "the descriptor is not open");
}

/*
 * For a pair that has no knote. Whether the descriptor is open at all is left to the first system
 * call that needs it. If it is a kqueue, `filter` becomes the one for that.
 */
static int check_descriptor(struct queue *queue, struct change *change,
                            const struct filter **filter)
{
    if (change->ident > INT_MAX)
        return not_open(queue);

    int fd = (int)change->ident;
    bool adds = (change->flags & EV_ADD) != 0;
    struct slot *slot = skq_slot_find(fd);
    if (UNLIKELY(slot == NULL ? !fd_is_open(fd) : skq_is_private(fd)))
        return not_open(queue);

    bool may_be_kqueue = (slot != NULL && slot->handle != NULL) || (adds && numbers_can_go_stale());
    uint64_t named = UNLIKELY(may_be_kqueue) ? skq_number_handle_id(fd) : 0;
    if (named == queue->handle.id)
        return refuse(queue, EINVAL, "a kqueue cannot watch itself");
    if (named == 0 || !adds)
        return 0;
    change->fflags = (*filter)->on_kqueue != NULL ? change->fflags : 0;
    *filter = (*filter)->on_kqueue;
    return *filter != NULL ? 0 : refuse(queue, EINVAL, "a kqueue takes only EVFILT_READ");
}

static int check_change(struct queue *queue, const struct change *change,
                        const struct filter *filter)
{
    if ((change->flags & EV_ENABLE) && (change->flags & EV_DISABLE))
        return refuse(queue, EINVAL, "EV_ENABLE with EV_DISABLE");
    if (filter == NULL)
        return refuse(queue, EINVAL, "no such filter on Linux");
    if ((change->flags & EV_ADD) && (change->flags & EV_KEEPUDATA))
        return refuse(queue, EINVAL, "EV_ADD with EV_KEEPUDATA");
    return 0;
}

static int modify_knote(struct queue *queue, struct knote *knote, const struct change *change)
{
    const uint32_t old_fflags = knote->fflags;
    const int64_t old_data = knote->data;
    const uint16_t old_flags = knote->flags;
    const bool was_disabled = knote->disabled;

    knote->fflags = change->fflags;
    knote->data = change->data;
    if (change->flags & EV_FORCEONESHOT)
        knote->flags |= EV_ONESHOT;
    if (change->flags & (EV_ENABLE | EV_DISABLE))
        knote->disabled = (change->flags & EV_DISABLE) != 0;

    int error = knote->filter->modify(queue, knote, change);
    if (error != 0) {
        knote->fflags = old_fflags;
        knote->data = old_data;
        knote->flags = old_flags;
        knote->disabled = was_disabled;
        return error;
    }

    if (!(change->flags & EV_KEEPUDATA))
        knote->udata = change->udata;
    if (change->flags & EV_FORCEONESHOT)
        knote->forced = true;
    if (knote->disabled) {
        skq_knote_deactivate(knote);
        skq_recheck_cancel(queue, knote);
    } else if (knote->forced) {
        skq_knote_activate(queue, knote);
    }
    return 0;
}

/* ESTALE: the knote's descriptor was closed unseen. */
static int apply_to_knote(struct queue *queue, struct knote *knote, struct change *change)
{
    if (!(change->flags & EV_DELETE)) {
        int error = modify_knote(queue, knote, change);
        if (change->filter == EVFILT_USER)
            change->fflags &= NOTE_FFLAGSMASK;
        return error;
    }
    /* First, so that the call which silences its entry can serve to verify it. */
    knote->parked = true;
    if (skq_knote_is_stale(queue, knote))
        return ESTALE;
    skq_knote_delete(queue, knote);
    return 0;
}

static int apply_to_no_knote(struct queue *queue, const struct filter *filter,
                             struct change *change)
{
    bool is_descriptor = filter->ident_is_descriptor;
    int error = is_descriptor ? check_descriptor(queue, change, &filter) : 0;
    if (error != 0)
        return error;

    if (change->flags & EV_ADD)
        error = skq_knote_add(queue, filter, change);
    else
        error = refuse(queue, ENOENT, "not registered, and no EV_ADD");
    /* If the number was free, a set or a source that the add opened may have taken it. */
    if (error != 0 && is_descriptor &&
        (!fd_is_open((int)change->ident) || skq_is_private((int)change->ident)))
        return not_open(queue);
    if (change->flags & EV_ADD)
        change->fflags = 0;
    return error;
}

int skq_change_apply(struct queue *queue, const struct filter *filter, struct change *change)
{
    ASSERT(skq_lock_is_owned(&queue->lock) ||
           (skq_lock_is_held(&queue->lock) && skq_change_is_trigger(change)));

    int error = check_change(queue, change, filter);
    if (error != 0)
        return error;
    if (UNLIKELY(filter->before_change != NULL))
        filter->before_change(queue);

    struct knote *knote = skq_knote_find(queue, change->filter, change->ident);
    /* close() may have returned while another thread is still in the middle of posting it. */
    if (knote != NULL && UNLIKELY(skq_subscription_is_closed(knote->subscription))) {
        skq_knote_free(queue, knote);
        knote = NULL;
    }
    if (knote != NULL && !knote->parked) {
        error = apply_to_knote(queue, knote, change);
        if (error != ESTALE)
            return error;
        skq_knote_free(queue, knote);
    } else if (knote != NULL && (change->flags & EV_ADD)) {
        error = skq_knote_revive(queue, knote, change);
        if (error != ESTALE) {
            change->fflags = 0;
            return error;
        }
    } else if (knote != NULL && skq_knote_is_stale(queue, knote)) {
        skq_knote_free(queue, knote);
    }
    return apply_to_no_knote(queue, filter, change);
}
