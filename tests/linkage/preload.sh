#!/bin/sh
# The suites of the program that does not link the library, with the library preloaded.
SPLITKQ_PRELOADED=1 LD_PRELOAD="$SANITIZER_RUNTIME $SPLITKQ_LIBRARY" exec tests/dlopen "$@"
