#!/bin/sh
# The tests that count and fail the library's calls, where the overrides are not in effect.
SPLITKQ_LIBRARY="$PWD/tests/stress/.libs/libinterposed.so" exec tests/stress/interposed-dlopen "$@"
