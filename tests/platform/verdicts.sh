#!/bin/sh
# The bundled runner passes no test that has failed, in whatever way.
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/../clients/tap.sh"

# gives TEST STATUS VERDICT [DIRECTIVE]
gives() {
    status=0
    tests/platform/verdicts --filter "$1" >"$scratch/output" || status=$?
    same "$(head -n 1 "$scratch/output")" "$3 1 - $1${4-}"
    same "$status" "$2"
}

check "a test that returns passes" gives plain/passes 0 ok
check "a skip gives its reason" gives plain/skips 0 ok " # SKIP a reason"
for test in plain/fails_an_assertion plain/fails_and_then_skips plain/exits \
    in_its_fixture/crashes slow/hangs; do
    check "$test is a failure" gives $test 1 "not ok"
done
finish
