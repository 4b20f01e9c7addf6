#!/bin/sh
# What the shared library needs from a process, and what it adds to one.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

api='kevent kevent64 kqueue kqueue1 kqueuex'
overrides='close close_range closedir endmntent fclose freopen mq_close pclose
    dup dup2 dup3 fcntl
    kill sigaction sigignore siginterrupt sigset
    signal bsd_signal ssignal sysv_signal __sysv_signal
    __wrap_kill __wrap_sigaction __wrap_signal __wrap___sysv_signal'

case "$CC ${CFLAGS-} ${LDFLAGS-}" in
*-fsanitize=* | *--coverage* | *-fprofile-*)
    skip_all "instrumentation brings libraries and symbols of its own"
    ;;
esac

libc_has() {
    printf '#include <stdio.h>\n#if !(%s)\n#error\n#endif\n' "$1" | $CC -E - >/dev/null 2>&1
}

libc_has __GLIBC__ && overrides="$overrides fcntl64 freopen64"
libc_has '__GLIBC__ * 100 + __GLIBC_MINOR__ >= 234' && overrides="$overrides closefrom"
libc_has '__TIMESIZE == 32' && overrides="$overrides __fcntl_time64"

# dynamic_entries TAG
dynamic_entries() {
    readelf -d "$SPLITKQ_LIBRARY" | sed -n "s/.*($1).*\[\(.*\)\]/\1/p"
}

# The loader is part of libc, and so were libdl and libpthread before they merged with it.
needs_only_libc() {
    dynamic_entries NEEDED >"$scratch/needed"
    grep '^libc\.' "$scratch/needed"
    same "$(grep -Ev '^(libc\.|libdl\.|libpthread\.|ld[-.6])' "$scratch/needed")" ""
}

exports_exactly() {
    # shellcheck disable=SC2086 # a word per symbol
    {
        printf '%s@@SPLITKQ_1\n' $api
        printf '%s\n' $overrides
    } | sort >"$scratch/expected"
    # Less the version node itself, and what some linkers add to every library.
    nm -D --defined-only --with-symbol-versions "$SPLITKQ_LIBRARY" | sed 's/.* //' |
        grep -Evx 'SPLITKQ_1(@.*)?|_init|_fini|_edata|_end|__bss_start' | sort |
        diff "$scratch/expected" -
}

check "the soname is libsplitkq.so.0" same "$(dynamic_entries SONAME)" libsplitkq.so.0
check "the library needs only libc" needs_only_libc
check "it exports the API with a version, the overrides without, and nothing else" exports_exactly
finish
