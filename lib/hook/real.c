/*
 * libreal-splitkq.a: the functions that the overrides hide, in a fully static program. There is no
 * dlsym() to ask, but --wrap lets us refer to each by another name.
 *
 * To the linker these are plain references to close() and the rest, which libsplitkq.a would
 * satisfy with the overrides themselves. So this is an archive of its own, which comes after it.
 */
#include "base/libc.h"

#define FORWARDED(name) extern __typeof__(*skq_libc.name) real_##name __asm__("__real_" #name);
#define REPLACED(name)
#include "base/overrides.h"

const struct libc skq_real_libc = {
#define FORWARDED(name) .name = real_##name,
#define REPLACED(name)
#include "base/overrides.h"
    /* --wrap turns these into the overrides. */
    .first_sigaction = sigaction,
    .first_kill = kill,
    .first_pthread_kill = pthread_kill,
    .first_raise = raise,
};
