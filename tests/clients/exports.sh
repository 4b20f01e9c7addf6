#!/bin/sh
# What the shared library needs from a process, and what it adds to one.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

api='kevent kevent64 kqueue kqueue1 kqueuex'
added_api='kqueue_nocount kqueue1_nocount kqueuex_nocount'
overrides='close close_range closedir endmntent fclose freopen mq_close pclose
    dup dup2 dup3 fcntl shutdown
    fseek fseeko fsetpos lseek rewind
    kill pthread_kill raise system ppoll pselect
    pthread_sigmask sigpending sigprocmask sigsuspend sigtimedwait sigwait sigwaitinfo
    sigaction sigignore siginterrupt sigset
    signal bsd_signal ssignal sysv_signal __sysv_signal'

case "$CC ${CFLAGS-} ${LDFLAGS-}" in
*-fsanitize=* | *--coverage* | *-fprofile-*)
    skip_all "instrumentation brings libraries and symbols of its own"
    ;;
esac

libc_has() {
    printf '#include <stdio.h>\n#if !(%s)\n#error\n#endif\n' "$1" | $CC -E - >/dev/null 2>&1
}

libc_has __GLIBC__ && overrides="$overrides fcntl64 freopen64 fseeko64 fsetpos64 lseek64 __ppoll_chk"
libc_has '__GLIBC__ * 100 + __GLIBC_MINOR__ >= 234' && overrides="$overrides closefrom"
libc_has '__GLIBC__ * 100 + __GLIBC_MINOR__ >= 234 && __TIMESIZE == 32' &&
    overrides="$overrides __fcntl_time64 __sigtimedwait64 __ppoll64 __pselect64"
libc_has '__GLIBC__ * 100 + __GLIBC_MINOR__ >= 237 && __TIMESIZE == 32' &&
    overrides="$overrides __ppoll64_chk"
libc_has _REDIR_TIME64 &&
    overrides="$overrides __sigtimedwait_time64 __ppoll_time64 __pselect_time64"
libc_has '!__GLIBC__' && overrides="$overrides posix_close"
libc_has '__TIMESIZE == 32' && added_api="$added_api kevent_time64 kevent64_time64"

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
        printf '%s@@SPLITKQ_2\n' $added_api
        printf '%s\n' $overrides
        printf '__wrap_%s\n' $overrides
    } | sort >"$scratch/expected"
    # Less the version nodes themselves, and what some linkers add to every library.
    nm -D --defined-only --with-symbol-versions "$SPLITKQ_LIBRARY" | sed 's/.* //' |
        grep -Evx 'SPLITKQ_[12](@.*)?|_init|_fini|_edata|_end|__bss_start' | sort |
        diff "$scratch/expected" -
}

# A BSD program may have its own of these, built on kqueue, and the linker would bind us to them.
imports_no_event_call() {
    nm -D --undefined-only "$SPLITKQ_LIBRARY" >"$scratch/imports"
    grep -w syscall "$scratch/imports"
    same "$(grep -E ' _*(epoll_|eventfd|inotify_|ppoll|signalfd|timerfd_)' "$scratch/imports")" ""
}

check "the soname is libsplitkq.so.0" same "$(dynamic_entries SONAME)" libsplitkq.so.0
check "the library needs only libc" needs_only_libc
check "it exports the API with a version, the overrides without, and nothing else" exports_exactly
check "it reaches epoll and its kin by system call, not by name" imports_no_event_call
finish
