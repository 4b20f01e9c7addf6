/* The changes that signal handlers have left for a queue. */
#include "core/mailbox.h"

#include "core/queue.h"

#include <sys/mman.h>

/* Mapped, as a handler can neither call malloc() nor try again if a fixed store is full. */
struct message {
    struct message *next;
    const struct filter *filter;
    struct change change;
};

int skq_mailbox_post(struct queue *queue, const struct filter *filter, const struct change *change)
{
    if (!skq_change_is_trigger(change))
        return EDEADLK;

    struct message *message =
        mmap(NULL, sizeof(*message), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (message == MAP_FAILED)
        return ENOMEM;
    *message = (struct message){queue->mailbox, filter, *change};
    message->change.flags &= (uint16_t)~EV_ADD;
    while (!atomic_compare_exchange_weak(&queue->mailbox, &message->next, message))
        continue;
    skq_wakeup_signal(&queue->handle);
    return 0;
}

COLD static void apply_messages(struct queue *queue)
{
    struct message *oldest = NULL;
    struct message *next;

    for (struct message *at = atomic_exchange(&queue->mailbox, NULL); at != NULL; at = next) {
        next = at->next;
        at->next = oldest;
        oldest = at;
    }
    for (; oldest != NULL; oldest = next) {
        next = oldest->next;
        skq_change_apply(queue, oldest->filter, &oldest->change);
        munmap(oldest, sizeof(*oldest));
    }
}

void skq_mailbox_receive(struct queue *queue)
{
    if (UNLIKELY(queue->mailbox != NULL))
        apply_messages(queue);
}
