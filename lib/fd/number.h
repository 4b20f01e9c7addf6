/*
 * Which descriptor numbers name which kqueue. With the overrides, slots are the truth, and a kqueue
 * is closed with the last of its numbers; for the other case, see unhooked.h. Async-signal-safe.
 */
#ifndef SKQ_NUMBER_H
#define SKQ_NUMBER_H

#include "fd/handle.h"
#include "fd/slot.h"

/* The handle that `fd` names, with a reference; or NULL. */
struct handle *skq_number_get(int fd);
/* The same, but the kernel has to agree. This also finds a dup that was made unseen. */
struct handle *skq_number_search(int fd);
/* The id of what that finds, or 0. */
uint64_t skq_number_handle_id(int fd);

/* The handle in the slot, with a reference; or NULL. */
struct handle *skq_slot_get_handle(struct slot *slot);

/* We have just opened `fd`: drops what is left of its past. Its slot, or NULL without memory. */
struct slot *skq_number_opened(int fd);

/* `fd` has become another name of a handle. */
int skq_number_bind(struct handle *handle, int fd);
/* The slot's number no longer names one. */
void skq_number_unbind(struct slot *slot);

/* Counts one more number, before it exists, so that the kqueue cannot be closed meanwhile. */
bool skq_number_reserve(struct handle *handle);
void skq_number_drop(struct handle *handle);

/* In a child: forgets the parent's kqueues, and closes their numbers if `closes`. */
void skq_numbers_disinherit(bool closes);

#endif
