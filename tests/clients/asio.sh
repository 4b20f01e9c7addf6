#!/bin/sh
# Asio's kqueue reactor, built as a user would build it: against an installation, by pkg-config.
# shellcheck disable=SC2046,SC2086 # flags are lists of words
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/tap.sh"

: "${libdir:?}" "${pkgconfigdir:?}"
stage=$scratch/stage

[ -n "$PKG_CONFIG" ] || skip_all "no pkg-config"
[ -n "$CXX" ] || skip_all "no C++ compiler"
echo '#include <asio/version.hpp>' | $CXX $CPPFLAGS -x c++ -E - >/dev/null 2>&1 ||
    skip_all "no Asio"

build() {
    $MAKE install DESTDIR="$stage"
    export PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR="$stage$pkgconfigdir" PKG_CONFIG_SYSROOT_DIR="$stage"
    export PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
    # Optimising Asio would take longer than all the tests.
    $CXX -std=c++14 -Wall -Wextra -pthread $CPPFLAGS $CXXFLAGS -O0 $LDFLAGS -o "$scratch/asio" \
        "$top_srcdir/tests/clients/asio.cpp" $($PKG_CONFIG --cflags --libs splitkq)
}

run() {
    LD_LIBRARY_PATH="$stage$libdir" "$scratch/asio" "$1"
}

events_come_from_splitkq() {
    export SPLITKQ_TRACE=1
    run echo 2>"$scratch/trace"
    grep 'created, overrides in effect' "$scratch/trace"
    grep -q 'event .*filter=EVFILT_READ' "$scratch/trace"
    grep -q 'event .*filter=EVFILT_WRITE' "$scratch/trace"
}

check "Asio builds against the installed library" build
check "Asio's events come from splitkq" events_come_from_splitkq
check "Asio echoes 500 messages" run echo
check "Asio sends and receives 32 MiB at once" run large
check "Asio reconnects 200 times, with a refusal after each" run reconnect
check "Asio receives an urgent byte" run urgent
finish
