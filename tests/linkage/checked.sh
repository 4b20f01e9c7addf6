#!/bin/sh
# The suites once more, on a build with its assertions on and generations that wrap all the time.
SPLITKQ_LIBRARY="$PWD/tests/.libs/libchecked.so" exec "$(dirname "$0")/preload.sh" "$@"
