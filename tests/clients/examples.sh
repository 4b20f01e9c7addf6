#!/bin/sh
# The programs of docs/examples. EXAMPLE_WRAPPER is a command to run each under, such as
# "valgrind -q --error-exitcode=99 --leak-check=full".
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

examples=$PWD/docs/examples
peer=$PWD/tests/clients/echo-peer
wrapper=${EXAMPLE_WRAPPER-}
pid=

# Each case has a directory of its own, and leaves no process behind.
example_case() {
    cd "$(mktemp -d "$scratch/XXXXXX")" || exit
    : >out
    : >err
    trap 'status=$?; tail -n 20 out err; [ -z "$pid" ] || kill -KILL "$pid"; exit $status' EXIT
    "$@"
}

# start EXAMPLE ARGUMENT...
start() {
    program=$examples/$1
    shift
    $wrapper "$program" "$@" >out 2>err &
    pid=$!
}

has_ended() {
    ! kill -0 "$pid" 2>/dev/null
}

expect_exit() {
    await has_ended
    status=0
    wait "$pid" || status=$?
    pid=
    same "$status" "$1"
}

# has_printed FILE PATTERN: does not keep a case waiting on a program that has died.
has_printed() {
    has_ended || {
        grep -qx -- "$2" "$1"
        return
    }
    grep -qx -- "$2" "$1" || fail "it ended without printing: $2"
}

await_line() {
    await has_printed out "$1"
}

start_server() {
    start echo-server
    await_line 'listening on 127\.0\.0\.1:.*'
    port=$(sed -n '1s/.*://p' out)
}

stop_server() {
    kill -TERM "$pid"
    expect_exit 0
}

server_echoes() {
    start_server
    reply=$($wrapper "$examples/echo-client" "$port" "there and back")
    same "$reply" "there and back"
    stop_server
}

has_dropped_both() {
    [ "$(grep -c ' left$' out)" -eq 2 ]
}

server_withstands() {
    start_server
    "$peer" "$port" "$1"
    await has_dropped_both
    stop_server
}

server_runs_out_of_descriptors() {
    [ -z "$wrapper" ] || skip "valgrind imitates the limit by dropping the connection"
    # shellcheck disable=SC3045 # every sh on Linux has it
    ulimit -S -n 32
    start_server
    # shellcheck disable=SC3045
    ulimit -S -n 256
    # The crowd stays until its input ends.
    await has_printed err '.*accept: .*' | "$peer" "$port" crowd
    grep accept: err
    stop_server
}

client_is_refused() {
    start_server
    stop_server
    start echo-client "$port" "anyone there?"
    expect_exit 1
    grep 'Connection refused' err
}

start_tail() {
    echo "the first line" >file
    start tail file
    await_line "the first line"
}

tail_follows() {
    start_tail
    echo second >>file
    await_line second
    echo last >>file
    rm file
    expect_exit 0
    same "$(tr '\n' , <out)" "the first line,second,last,"
}

tail_starts_again() {
    start_tail
    echo short >file
    await_line short
    mv file rotated
    expect_exit 0
    grep truncated err
}

watcher_reports() {
    mkdir watched
    : >watched/b
    start watch-directory watched
    await_line "+ b"
    mkdir watched/c
    await_line "+ c"
    mv watched/b watched/a
    await_line "+ a"
    await_line "- b"
    rmdir watched/c
    await_line "- c"
    mv watched elsewhere
    expect_exit 0
    same "$(wc -l <out)" 5
}

watcher_ends_on_removal() {
    mkdir watched watched/a
    start watch-directory watched
    await_line "+ a"
    rmdir watched/a watched
    expect_exit 0
}

supervisor_case() {
    if [ -n "$wrapper" ] &&
        $wrapper "$examples/supervise" 60000 true 2>&1 | grep -q 'kevent: Function not implemented'
    then
        skip "the wrapper does not know pidfd_open"
    fi
    example_case "$@"
}

# supervisor_exits STATUS ARGUMENT...
supervisor_exits() {
    expected=$1
    shift
    start supervise "$@"
    expect_exit "$expected"
}

supervisor_kills() {
    # The child inherits this, so it is deaf from its first instruction.
    trap '' TERM
    supervisor_exits 137 50 sleep 60
    grep 'out of time' err
}

supervisor_passes_on() {
    start supervise 60000 sh -c 'trap "kill -KILL \$!; exit 7" TERM; sleep 60 & echo trapping; wait'
    await_line trapping
    kill -TERM "$pid"
    expect_exit 7
}

demo_runs() {
    sh "$top_srcdir/docs/examples/demo.sh" "$examples" >out
    grep 'got back "Hello, kqueue"' out
    grep 'event .*filter=EVFILT_SIGNAL' out
}

check "echo-server echoes, and stops on SIGTERM" example_case server_echoes
check "echo-server serves others while a client is not reading, and loses nothing" \
    example_case server_withstands stall
check "echo-server drops a stalled client that resets" example_case server_withstands reset
check "echo-server recovers from running out of descriptors" \
    example_case server_runs_out_of_descriptors
check "echo-client reports a refused connection" example_case client_is_refused
check "tail follows a file until it is removed" example_case tail_follows
check "tail starts again after a truncation, and ends on a rename" example_case tail_starts_again
check "watch-directory reports entries that come and go" example_case watcher_reports
check "watch-directory ends when the directory is removed" example_case watcher_ends_on_removal
check "supervise gives the child's status" supervisor_case supervisor_exits 3 60000 sh -c 'exit 3'
check "supervise reports a missing command" supervisor_case supervisor_exits 127 60000 ./absent
check "supervise sends SIGTERM when the time is up" \
    supervisor_case supervisor_exits 143 500 sleep 60
check "supervise sends SIGKILL if that is ignored" supervisor_case supervisor_kills
check "supervise passes a signal on" supervisor_case supervisor_passes_on
check "the demo runs" example_case demo_runs
finish
