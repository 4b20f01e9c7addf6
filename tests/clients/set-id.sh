#!/bin/sh
# Whoever runs a set-id program must not be able to make it print its addresses.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

program=$scratch/set-id
cp tests/clients/set-id "$program" || exit
export SPLITKQ_TRACE=1

plain_is_traced() {
    "$program" 2>"$scratch/trace"
    grep '^splitkq' "$scratch/trace"
}

# Set-group-id, so that the program can still reach the library wherever root built it.
set_id_is_not_traced() {
    [ "$(id -u)" -eq 0 ] || skip "needs root"
    chgrp "$(($(id -g) + 1))" "$program" || skip "there is no other group"
    chmod g+s "$program"
    mode=$("$program" 2>"$scratch/trace")
    [ "$mode" = set-id ] || skip "set-id bits have no effect here"
    same "$(grep '^splitkq' "$scratch/trace")" ""
}

check "SPLITKQ_TRACE traces a plain program" plain_is_traced
check "SPLITKQ_TRACE is ignored in a set-id program" set_id_is_not_traced
finish
