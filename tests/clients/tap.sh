# shellcheck shell=sh
# TAP for tests written in shell. A case is a command; it runs in a subshell under `set -e`.
set -u
export LC_ALL=C

: "${top_srcdir:?run this through make}"
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

tap_count=0
tap_failures=0

# check DESCRIPTION COMMAND...: its output is shown only if it fails.
check() {
    tap_count=$((tap_count + 1))
    tap_line="$tap_count - $1"
    shift
    # Not under `if`, which would turn -e off.
    (
        set -e
        "$@"
    ) >"$scratch/case.log" 2>&1
    case $? in
    0) echo "ok $tap_line" ;;
    77) echo "ok $tap_line # SKIP $(cat "$scratch/reason")" ;;
    *)
        echo "not ok $tap_line"
        sed 's/^/# /' "$scratch/case.log"
        tap_failures=$((tap_failures + 1))
        ;;
    esac
}

skip() {
    echo "$*" >"$scratch/reason"
    exit 77
}

fail() {
    echo "$*"
    exit 1
}

# same ACTUAL EXPECTED
same() {
    [ "$1" = "$2" ] || fail "got \"$1\", expected \"$2\""
}

# await COMMAND...: until it succeeds, for about half a minute.
await() {
    tap_tries=1500
    until "$@"; do
        tap_tries=$((tap_tries - 1))
        [ "$tap_tries" -gt 0 ] || fail "gave up waiting for: $*"
        sleep 0.02
    done
}

skip_all() {
    echo "1..0 # SKIP $*"
    exit 0
}

finish() {
    echo "1..$tap_count"
    [ "$tap_failures" -eq 0 ]
}
