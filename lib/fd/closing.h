/*
 * What the descriptor overrides tell the library. Everything here is async-signal-safe, takes no
 * kqueue's lock, keeps errno, and does nothing in a vfork child.
 */
#ifndef SKQ_CLOSING_H
#define SKQ_CLOSING_H

#include "fd/slot.h"

/* Drops what the library has on `fd`. False if it is a private descriptor, which must stay open. */
bool skq_before_close(int fd);

/* Catches a registration that another thread made between that and the close. */
void skq_after_close(int fd);

/*
 * The same for a range. The first closes what lies below the last private descriptor in it, and
 * returns the number from which the rest can be closed in one go.
 */
unsigned int skq_before_close_range(unsigned int first, unsigned int last);
void skq_after_close_range(unsigned int first, unsigned int last);

/* Before `to` is replaced by a dup of `from`. Does nothing if that is going to fail. */
int skq_before_replace(int from, int to);

/*
 * Around a dup of `from`. If that is a kqueue, the first returns it, and the second makes `copy`
 * name it too. `copy` is the result of the dup, -1 included, and comes back as the final result.
 */
struct handle *skq_before_dup(int from);
int skq_after_dup(struct handle *handle, int copy);

#endif
