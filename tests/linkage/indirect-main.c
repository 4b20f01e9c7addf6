/* Criterion supplies main(), and finds the suites in the library that this reference pulls in. */
#include "support/support.h"

struct linkage (*const keep_suites)(void) = linkage;
