/*
 * What changes for descriptors where the overrides are not in effect, as under dlopen().
 *
 * Nothing then tells us of a close() or a dup(). A slot is only a hint, which the kernel has to
 * confirm, and a kqueue is closed when we find that no descriptor of the process names it.
 */
#ifndef SKQ_UNHOOKED_H
#define SKQ_UNHOOKED_H

#include "base/libc.h"
#include "fd/handle.h"

static inline bool numbers_can_go_stale(void)
{
    return !overrides_in_effect();
}

/* Whether `fd` is known to name the handle in its slot. If not, the kernel has to be asked. */
bool skq_unhooked_confirms(const struct handle *handle, int fd);

/* With the overrides, none of these does anything. */

/* Labels the root of a new handle, and frees that label once it has been released. */
void skq_unhooked_label(struct handle *handle);
void skq_unhooked_unlabel(struct handle *handle);

/* With a reference. Closes the handle if no descriptor names it. */
void skq_unhooked_check(struct handle *handle);

/* The same until a few are found open, so that kqueue() costs no more as they grow in number. */
void skq_unhooked_check_some(void);

/* Shortens a sleep, so that the sleeper can check. */
uint64_t skq_unhooked_limit_sleep(uint64_t duration);

#endif
