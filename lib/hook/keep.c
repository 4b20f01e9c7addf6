/*
 * libkeep-splitkq.a: a use of splitkq, for a program whose own code has none. Without one, the
 * linker's --as-needed drops the library, and the overrides with it. --no-as-needed would not do,
 * as libtool and CMake move such flags away from the library that they were meant for.
 */
#include <sys/event.h>

/* The link flags ask for this symbol. Being hidden, it adds nothing to a library's exports. */
int (*const skq_keep)(void) = kqueue;
