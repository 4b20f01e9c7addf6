#!/bin/sh
# A program with a copy of its own, whose overrides find those of a second copy instead of libc's.
if [ -n "$SANITIZER_RUNTIME" ]; then
    echo '1..0 # SKIP the overrides of a sanitizer would come between the two'
    exit
fi
LD_PRELOAD=$SPLITKQ_LIBRARY exec tests/static --filter 'signal*/*' "$@"
