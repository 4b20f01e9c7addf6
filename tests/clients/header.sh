#!/bin/sh
# The public header compiles alone, and without a warning, in each strict mode.
# shellcheck disable=SC2086 # flags are lists of words
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

compile() {
    "$@" -pedantic-errors -Werror -Wall -Wextra -Wconversion -Wsign-conversion -Wcast-qual -Wundef \
        -I"$top_srcdir/include" -fsyntax-only "$top_srcdir/tests/clients/header.c"
}

as_c() {
    compile $CC -std="$1" -Wshadow -Wstrict-prototypes -Wmissing-prototypes
}

# No -Wshadow: to g++, the function kevent() hides the constructor of struct kevent.
as_cxx() {
    [ -n "$CXX" ] || skip "no C++ compiler"
    compile $CXX -x c++ -std="$1" -Wold-style-cast -Wzero-as-null-pointer-constant
}

for standard in c99 c11 c17; do
    check "the header is clean as $standard" as_c $standard
done
for standard in c++98 c++11 c++17; do
    check "the header is clean as $standard" as_cxx $standard
done
finish
