#!/bin/sh
# Timers and timeouts keep the kernel's time under libfaketime, as they do on BSD.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

command -v faketime >/dev/null || skip_all "faketime is not installed"
case $CFLAGS in *-fsanitize*) skip_all "a sanitizer has to be loaded first" ;; esac

run_at() {
    timeout 30 faketime -f "$1" tests/clients/fake-time
}

check "a clock that is ahead" run_at +10d
check "a clock that is behind" run_at -10d
check "a frozen clock" run_at '2020-01-01 00:00:00'
check "a fast clock" run_at '+0 x100'
finish
