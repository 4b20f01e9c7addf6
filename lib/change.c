#include "change.h"

#include "knote.h"
#include "number.h"
#include "process.h"
#include "slot.h"
#include "sys.h"

static int not_open(struct queue *queue)
{
    return refuse(queue, EBADF, "the descriptor is not open");
}

/* Whether the descriptor is open at all is left to the first system call that needs it. */
static int check_descriptor(struct queue *queue, struct change *change)
{
    if (change->ident > INT_MAX)
        return not_open(queue);

    int fd = (int)change->ident;
    bool adds = (change->flags & EV_ADD) != 0;
    struct slot *slot = slot_find(fd);
    if (UNLIKELY(slot == NULL ? !fd_is_open(fd)
                              : slot->private_fd != NULL && skq_number_is_private(fd)))
        return not_open(queue);

    bool may_be_kqueue = (slot != NULL && slot->queue != NULL) || (adds && !overrides_in_effect());
    uint64_t named = UNLIKELY(may_be_kqueue) ? skq_number_queue_id(fd) : 0;
    if (named == queue->id)
        return refuse(queue, EINVAL, "a kqueue cannot watch itself");
    if (named != 0 && adds && change->filter != EVFILT_READ) {
        change->fflags = 0;
        return refuse(queue, EINVAL, "a kqueue takes only EVFILT_READ");
    }
    return 0;
}

static int check(struct queue *queue, struct change *change, const struct filter *filter)
{
    if ((change->flags & EV_ENABLE) && (change->flags & EV_DISABLE))
        return refuse(queue, EINVAL, "EV_ENABLE with EV_DISABLE");
    if (filter == NULL)
        return refuse(queue, EINVAL, "no such filter on Linux");
    if ((change->flags & EV_ADD) && (change->flags & EV_KEEPUDATA))
        return refuse(queue, EINVAL, "EV_ADD with EV_KEEPUDATA");
    return filter->is_current != NULL ? check_descriptor(queue, change) : 0;
}

static int modify(struct queue *queue, struct knote *knote, const struct change *change)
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
    if (knote->disabled)
        knote_deactivate(knote);
    else if (knote->forced)
        knote_activate(queue, knote);
    return 0;
}

/* ESTALE: the knote's descriptor was closed unseen. */
static int apply_to_knote(struct queue *queue, struct knote *knote, struct change *change)
{
    if (!(change->flags & EV_DELETE)) {
        int error = modify(queue, knote, change);
        if (change->filter == EVFILT_USER)
            change->fflags &= NOTE_FFLAGSMASK;
        return error;
    }
    if (!knote_is_trusted(queue, knote))
        return ESTALE;
    skq_knote_delete(queue, knote);
    return 0;
}

int skq_change_apply(struct queue *queue, struct change *change)
{
    const struct filter *filter = filter_find(change->filter);
    int error = check(queue, change, filter);
    if (error != 0)
        return error;

    struct knote *knote = knote_find(queue, change->filter, change->ident);
    if (knote != NULL && !knote->parked) {
        error = apply_to_knote(queue, knote, change);
        if (error != ESTALE)
            return error;
        skq_knote_free(queue, knote);
        knote = NULL;
    }

    if (change->flags & EV_ADD)
        error = skq_knote_add(queue, filter, change, knote);
    else
        error = refuse(queue, ENOENT, "not registered, and no EV_ADD");
    if (error != 0 && filter->is_current != NULL && !fd_is_open((int)change->ident))
        return not_open(queue);
    if (change->flags & EV_ADD)
        change->fflags = 0;
    return error;
}
