#include "mailbox.h"

#include "bell.h"

enum { LETTER_FREE, LETTER_WRITING, LETTER_SENT };

int skq_mailbox_post(struct queue *queue, const struct change *change)
{
    if (change->filter != EVFILT_USER || (change->flags & (EV_DELETE | EV_RECEIPT)))
        return EDEADLK;

    for (size_t i = 0; i < COUNT_OF(queue->mailbox.letters); i++) {
        struct letter *letter = &queue->mailbox.letters[i];
        int state = LETTER_FREE;

        if (!atomic_compare_exchange_strong(&letter->state, &state, LETTER_WRITING))
            continue;
        letter->change = *change;
        letter->state = LETTER_SENT;
        queue->has_mail = true;
        bell_ring(queue);
        return 0;
    }
    return EAGAIN;
}

void skq_mailbox_receive(struct queue *queue)
{
    queue->has_mail = false;
    for (size_t i = 0; i < COUNT_OF(queue->mailbox.letters); i++) {
        struct letter *letter = &queue->mailbox.letters[i];

        if (letter->state != LETTER_SENT)
            continue;
        struct change change = letter->change;
        letter->state = LETTER_FREE;
        skq_change_apply(queue, &change);
    }
}
