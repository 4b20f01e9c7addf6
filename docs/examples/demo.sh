#!/bin/sh
# demo.sh DIRECTORY: runs the echo server and client built there, and shows what happened.
set -eu

programs=$1
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

# Reading from a FIFO waits for the server to announce its port, or to fail.
mkfifo "$scratch/log"
SPLITKQ_TRACE=1 "$programs/echo-server" >"$scratch/log" 2>"$scratch/trace" &
server=$!
exec 3<"$scratch/log"
read -r announcement <&3 || {
    cat "$scratch/trace" >&2
    exit 1
}

echo
echo "docs/examples/echo-server.c, plain BSD kqueue code, is $announcement"
echo
for message in "Hello, kqueue" "on Linux"; do
    reply=$("$programs/echo-client" "${announcement##*:}" "$message")
    echo "  sent \"$message\", got back \"$reply\""
    [ "$reply" = "$message" ]
done
kill -TERM "$server"
wait "$server"
server=

echo
echo "The server said:"
sed 's/^/  /' <&3
echo
echo "Its changes and events, from SPLITKQ_TRACE=1:"
sed -e 's/^splitkq[^ ]* kq=[0-9]*/ /' -e 's/ fflags=0 / /' -e 's/ udata=0$//' "$scratch/trace"
