#!/bin/sh
# Every C sample in the docs is a translation unit that compiles without a warning.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

cd "$top_srcdir" || exit

extract() {
    for page in README.md docs/*.md docs/man/*.2; do
        [ ! -f "$page" ] || set -- "$@" "$page"
    done
    $AWK -v directory="$scratch" -f tests/clients/samples.awk "$@" >"$scratch/index"
    [ -s "$scratch/index" ] || fail "there are none"
}

compile() {
    # shellcheck disable=SC2086 # flags are lists of words
    $CC -Wall -Wextra -Werror -Iinclude $CPPFLAGS $CFLAGS -c -o "$1.o" "$1"
}

check "the docs have samples" extract
while read -r sample place; do
    check "the sample at $place compiles" compile "$sample"
done <"$scratch/index"
finish
