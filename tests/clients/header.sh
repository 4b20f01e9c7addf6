#!/bin/sh
# The public header compiles without a warning in each strict mode, and its macros do their job.
# shellcheck disable=SC2086 # flags are lists of words
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

works() {
    "$@" -pedantic-errors -Werror -Wall -Wextra -Wconversion -Wsign-conversion -Wcast-qual -Wundef \
        -I"$top_srcdir/include" -o "$scratch/header" "$top_srcdir/tests/clients/header.c" \
        ${LDFLAGS-} -x none "$SPLITKQ_LIBRARY" -Wl,-rpath,"$(dirname "$SPLITKQ_LIBRARY")"
    "$scratch/header" || fail "the check on line $? failed"
}

as_c() {
    works $CC ${CFLAGS-} "$@" -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wbad-function-cast
}

# No -Wshadow: to g++, the function kevent() hides the constructor of struct kevent.
as_cxx() {
    [ -n "$CXX" ] || skip "no C++ compiler"
    works $CXX ${CXXFLAGS-} -x c++ "$@" -Wold-style-cast -Wzero-as-null-pointer-constant
}

for standard in c99 c11 c17; do
    check "the header works as $standard" as_c -std=$standard
done
for standard in c++98 c++11 c++17; do
    check "the header works as $standard" as_cxx -std=$standard
done
check "-DSPLITKQ_NOCOUNT reaches every kqueue in C" as_c -std=c11 -DSPLITKQ_NOCOUNT
check "-DSPLITKQ_NOCOUNT reaches every kqueue in C++" as_cxx -std=c++11 -DSPLITKQ_NOCOUNT
finish
