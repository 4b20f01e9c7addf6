#!/bin/sh
# run.sh TARBALL: installs as users do, deletes the build tree, and builds programs against the rest.
# shellcheck disable=SC2046,SC2086 # flags are lists of words
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/../clients/tap.sh"
# shellcheck source=tests/install/installation.sh
. "$(dirname "$0")/installation.sh"

tarball=$1
here=$top_srcdir/tests/install

# These are other people's builds, so nothing of the one that started us may reach them.
unset MAKEFLAGS MAKELEVEL MFLAGS CC CXX CPPFLAGS CFLAGS CXXFLAGS LDFLAGS DESTDIR EXAMPLE_WRAPPER

libkqueue_names_are() {
    [ -d "$prefix" ]
    same "$(files_under "$prefix" | grep -E 'libkqueue|/kqueue/' | xargs)" "$*"
}

# A wrong link can make an override call itself for ever.
run() {
    timeout 60 "$@"
}

# run_consumer PROGRAM: its name says how it should have been linked.
run_consumer() {
    readelf -dl "$1" >headers
    case $1 in
    *-shared) grep -F '[libsplitkq.so.0]' headers ;;
    *-archive | *-unaware) grep INTERP headers && same "$(grep 'NEEDED.*kq' headers)" "" ;;
    *-static) same "$(grep -E 'INTERP|NEEDED' headers)" "" ;;
    esac || fail "$1 is not linked as it should be"
    run "$1"
}

enter_project() {
    enter_new_directory
    cp "$here/$1"/* "$here"/consumer.c* "$here/caller.c" .
}

# project_works SYSTEM PROGRAM...: --as-needed is the default of only some compilers.
project_works() {
    system=$1
    shift
    enter_project "$system"
    export LDFLAGS=-Wl,--as-needed MAKEFLAGS=-j2
    case $system in
    make) make "$@" ;;
    libkqueue) make PREFIX="$prefix" ;;
    autoconf) autoreconf -i && ./configure && make ;;
    libtool) autoreconf -i && ./configure --prefix="$PWD" && make install && cd bin ;;
    cmake*) cmake -B build -DCMAKE_PREFIX_PATH="$prefix" && cmake --build build && cd build ;;
    meson) meson setup build && meson compile -C build && cd build ;;
    esac || fail "the build failed"
    for program; do
        run_consumer "./$program"
    done
}

with_shared_libc='c-shared c-archive cxx-shared cxx-archive'
every_way="$with_shared_libc c-static cxx-static caller-shared caller-unaware"

# check_project SYSTEM PROGRAM...
check_project() {
    check "$name: $*" project_works "$@"
}

# The suites of `make check` that need no Criterion, with the installed library.
client_suites_pass() {
    enter_new_directory
    mkdir -p docs/examples tests/clients
    for source in "$top_srcdir"/docs/examples/*.c "$top_srcdir/tests/clients/echo-peer.c"; do
        program=${source#"$top_srcdir/"}
        $CC -Wall -Wextra -Werror -o "${program%.c}" "$source" \
            $(pkg-config --cflags --libs splitkq) -Wl,-rpath,"$prefix/lib"
    done
    for suite in examples exports header; do
        SPLITKQ_LIBRARY=$prefix/lib/libsplitkq.so sh "$top_srcdir/tests/clients/$suite.sh"
    done
}

# link_with CC-OPTION...: program.o, with the flags for a static link.
link_with() {
    $CC "$@" program.o $(pkg-config --static --cflags --libs splitkq)
}

link_with_archive() {
    $CC "$@" program.o $(pkg-config --static --libs splitkq | sed 's/-lsplitkq/-l:libsplitkq.a/')
}

link_with_flags_for_shared() {
    $CC "$@" program.o $(pkg-config --libs splitkq)
}

link_with_libc_first() {
    $CC "$@" program.o -Wl,-lc $(pkg-config --static --libs splitkq)
}

# musl-gcc ignores -static-pie, so this does what a native musl compiler would.
link_musl_static_pie() {
    musl=$(dirname "$(musl-gcc -### -x c /dev/null 2>&1 | grep -o '/[^ "]*/Scrt1\.o')")
    gcc -static-pie -nostdlib "$@" "$musl/rcrt1.o" "$musl/crti.o" program.o \
        $(pkg-config --static --libs splitkq) "$musl/libc.a" -lgcc "$musl/crtn.o"
}

compile() {
    enter_new_directory
    $CC -O2 -fPIE -c -o program.o "$here/$1" $(pkg-config --cflags splitkq)
}

# works SOURCE LINK-COMMAND...: and with no warning, such as glibc's about dlopen().
works() {
    compile "$1"
    shift
    "$@" -Wl,--fatal-warnings -o program
    run ./program
}

# never_fails_at_run_time ERROR-PATTERN LINK-COMMAND...: the pattern rules out a slip in the command.
never_fails_at_run_time() {
    compile consumer.c
    reason=$1
    shift
    if "$@" -o program 2>errors; then
        run ./program
    else
        grep -E "$reason" errors || fail "$(cat errors)"
    fi
}

# runs_without_overrides PROGRAM...: consumer.c has had its first event by then.
runs_without_overrides() {
    run "$@" 2>errors && fail "the overrides are in effect"
    grep -F ': close() was not seen' errors || fail "$(cat errors)"
}

# This also shows that the flags are what makes caller-shared and caller-unaware pass.
plain_library_has_no_overrides() {
    enter_project make
    make libplain.so
    $CC -o caller caller.c -L. -lplain
    runs_without_overrides ./caller
}

auxiliary_library_can_be_opened() {
    enter_project make
    make libauxiliary.so
    $CC -o loader "$here/loader.c" -ldl
    runs_without_overrides ./loader ./libauxiliary.so
}

# Shared libraries would close descriptors unseen, so the library has to know.
static_build_notices_a_shared_libc() {
    compile consumer.c
    $CC -o program program.o -Wl,-Bstatic $(pkg-config --static --libs splitkq) -Wl,-Bdynamic
    runs_without_overrides ./program
}

# Criterion cannot be linked statically, so `make check` has no such program.
suites_pass_fully_static() {
    enter_new_directory
    tests=$top_srcdir/tests
    # Linux's own headers, which musl-gcc hides.
    ln -s /usr/include/linux /usr/include/asm-generic "/usr/include/$(gcc -print-multiarch)/asm" .
    $CC -static -std=c11 -D_GNU_SOURCE -isystem . -iquote "$tests" -I"$tests/platform" -o suites \
        "$tests"/suites/*.c "$tests"/support/*.c "$tests/linkage/linked.c" \
        "$tests/platform/runner.c" $(pkg-config --static --cflags --libs splitkq)
    ./suites >results 2>&1 || fail "$(grep -v '^ok' results)"
    grep -q '^ok .* override/[a-z_]*$' results
}

# timeouts_are_understood CPPFLAGS
timeouts_are_understood() {
    CC="$CC $1"
    works timeouts.c link_with_flags_for_shared
}

no_dynamic_linker='_DYNAMIC|__tls_get_addr|_dl_'

# check_installation DESCRIPTION BUILD-COMMAND
check_installation() {
    check "$name: $1" "$2"
    check "$name: DESTDIR, uninstall and install" stages_and_uninstalls
    check "$name: the examples run; the header and the exports are right" client_suites_pass
    check "$name: -static" works consumer.c link_with -static
    check "$name: --static flags without -static" works consumer.c link_with
    check "$name: -static without --static flags works or does not link" \
        never_fails_at_run_time "$no_dynamic_linker" link_with_flags_for_shared -static
    check "$name: --static flags under -Bstatic" static_build_notices_a_shared_libc
    check "$name: a program with its own epoll" works own-epoll.c link_with_flags_for_shared
    check "$name: a static program with its own epoll" works own-epoll.c link_with -static
    check "$name: the archive in a program with its own epoll" works own-epoll.c link_with_archive
    check "$name: a library can run without the overrides" plain_library_has_no_overrides
    check "$name: dlopen() of a library linked by splitkq-library" auxiliary_library_can_be_opened
}

select_installation tarball
export CC=gcc CXX=g++
check_installation "builds with no autotools, pkg-config or C++" build_with_only_a_c_compiler
check "$name: -static-pie" works consumer.c link_with -static-pie
check "$name: the suites pass in a fully static program" suites_pass_fully_static
check "$name: -static with gold" works consumer.c link_with -static -fuse-ld=gold
check "$name: -static with lld, after libc" works consumer.c link_with_libc_first -static -fuse-ld=lld
check "$name: -static with lld works or does not link" \
    never_fails_at_run_time 'duplicate symbol' link_with -static -fuse-ld=lld
check "$name: libkqueue's names are off by default" libkqueue_names_are
check_project make $every_way
check_project autoconf $with_shared_libc
check_project libtool c-shared c-static caller-shared caller-unaware
check_project cmake $every_way
check_project cmake-pkg-config $with_shared_libc caller-shared
check_project meson $every_way

select_installation clone
export CC=clang CXX=clang++
if [ -e "$top_srcdir/.git" ]; then
    check_installation "builds with clang" build_from_clone
    check "$name: -static-pie" works consumer.c link_with -static-pie
    check "$name: libkqueue's names, without its soname" libkqueue_names_are \
        /include/kqueue/sys/event.h /lib/libkqueue.a /lib/libkqueue.so /lib/pkgconfig/libkqueue.pc
    check_project libkqueue $with_shared_libc c-static
    check_project make $every_way
else
    check "$name" skip "this is not a git checkout"
fi

# musl has no C++ library here, and its loader ignores the auxiliary flag.
select_installation musl
export CC=musl-gcc CXX=
check_installation "builds" build_with_musl
check "$name: -static-pie" works consumer.c link_musl_static_pie
check "$name: the suites pass in a fully static program" suites_pass_fully_static
check_project make c-shared c-archive c-static caller-shared

export CC=i686-linux-gnu-gcc
time32=-U_TIME_BITS
time64='-D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64'
for build in "i386 $time32" "i386-time64 $time64"; do
    select_installation "${build%% *}"
    check "$name: builds" build_for_i386 "${build#* }"
    check "$name: a program with a 32-bit time_t" timeouts_are_understood "$time32"
    check "$name: a program with a 64-bit time_t" timeouts_are_understood "$time64"
done

finish
