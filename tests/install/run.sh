#!/bin/sh
# run.sh TARBALL: installs as users do, deletes the build tree, and builds programs against the rest.
# shellcheck disable=SC2046,SC2086 # flags are lists of words
# shellcheck source=tests/clients/tap.sh
. "$(dirname "$0")/../clients/tap.sh"

tarball=$1
here=$top_srcdir/tests/install

# These are other people's builds, so nothing of the one that started us may reach them.
unset MAKEFLAGS MAKELEVEL MFLAGS CC CXX CPPFLAGS CFLAGS CXXFLAGS LDFLAGS DESTDIR EXAMPLE_WRAPPER

# What follows is about the installation of this name.
select_installation() {
    name=$1
    tree=$scratch/$name-tree
    prefix=$scratch/$name
    export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
}

enter_new_directory() {
    cd "$(mktemp -d "$scratch/XXXXXX")" || exit
}

unpack() {
    mkdir "$tree"
    tar -xzf "$tarball" -C "$tree" --strip-components=1
}

# build CONFIGURE-ARGUMENT...
build() {
    mkdir "$tree/build"
    cd "$tree/build" || exit
    ../configure --prefix="$prefix" "$@"
    make LIB_EXTRA_CFLAGS=-Werror
}

build_with_only_a_c_compiler() {
    unpack
    mkdir "$tree/bin"
    for tool in ar as awk basename cat cc chmod cmp cp cut diff dirname expr find gcc grep install \
        ld ln ls make mkdir mv nm ranlib rm rmdir sed sh sleep sort touch tr uname uniq wc; do
        ln -s "$(command -v $tool)" "$tree/bin"
    done
    PATH=$tree/bin
    unset CXX
    build CC=gcc
}

build_from_clone() {
    git clone "$top_srcdir" "$tree"
    autoreconf -i "$tree"
    build CC=clang --enable-libkqueue-names
}

build_with_musl() {
    unpack
    build CC=musl-gcc
}

files_under() {
    find "$1" ! -type d | sed "s|^$1||" | sort
}

stages_and_uninstalls() {
    make -C "$tree/build" install DESTDIR="$tree/stage"
    [ ! -e "$prefix" ] || fail "it wrote outside DESTDIR"
    same "$(grep -rlF "$tree/stage" "$tree/stage")" ""
    files_under "$tree/stage" >"$tree/staged"
    make -C "$tree/build" uninstall DESTDIR="$tree/stage"
    same "$(files_under "$tree/stage")" ""

    make -C "$tree/build" install
    files_under "$prefix" | sed "s|^|$prefix|" | diff "$tree/staged" -
    rm -rf "$tree"
}

libkqueue_names_are() {
    [ -d "$prefix" ]
    same "$(files_under "$prefix" | grep -E 'libkqueue|/kqueue/' | xargs)" "$*"
}

# run_consumer PROGRAM: its name says how it should have been linked.
run_consumer() {
    case $1 in
    *-shared)
        readelf -d "$1" | grep -F '[libsplitkq.so.0]'
        LD_LIBRARY_PATH=$prefix/lib "$1"
        ;;
    *-static)
        same "$(readelf -d "$1" | grep 'NEEDED.*kq')" ""
        "$1"
        ;;
    esac
}

enter_project() {
    enter_new_directory
    cp "$here/$1"/* "$here"/consumer.c* .
}

project_works() {
    enter_project "$1"
    case $1 in
    make) make ;;
    libkqueue) make PREFIX="$prefix" ;;
    autoconf) autoreconf -i && ./configure && make ;;
    cmake) cmake -B build && cmake --build build && cd build ;;
    meson) meson setup build && meson compile -C build && cd build ;;
    esac || fail "the build failed"
    for program in c-shared c-static cxx-shared cxx-static; do
        run_consumer ./$program
    done
}

check_projects() {
    for system in make autoconf cmake meson; do
        check "$name: C and C++, shared and static, with $system" project_works $system
    done
}

# musl has no C++ library here.
c_project_works() {
    enter_project make
    make c-shared c-static
    run_consumer ./c-shared
    run_consumer ./c-static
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

# never_fails_at_run_time LINK-COMMAND...
never_fails_at_run_time() {
    enter_new_directory
    $CC -fPIE -c "$here/consumer.c" $(pkg-config --cflags splitkq)
    if "$@" -o program 2>errors; then
        ./program
    else
        # For want of a dynamic linker, and not through some slip in the command.
        grep -E '_DYNAMIC|__tls_get_addr|_dl_' errors || fail "$(cat errors)"
    fi
}

link_with() {
    $CC "$@" consumer.o $(pkg-config --static --libs splitkq)
}

# musl-gcc ignores -static-pie, so this does what a native musl compiler would.
link_musl_static_pie() {
    musl=$(dirname "$(musl-gcc -### -x c /dev/null 2>&1 | grep -o '/[^ "]*/Scrt1\.o')")
    gcc -static-pie -nostdlib "$@" "$musl/rcrt1.o" "$musl/crti.o" consumer.o \
        $(pkg-config --static --libs splitkq) "$musl/libc.a" -lgcc "$musl/crtn.o"
}

# check_installation DESCRIPTION BUILD-COMMAND
check_installation() {
    check "$name: $1" "$2"
    check "$name: DESTDIR, uninstall and install" stages_and_uninstalls
    check "$name: the examples run; the header and the exports are right" client_suites_pass
    check "$name: -static works or does not link" never_fails_at_run_time link_with -static
}

select_installation tarball
export CC=gcc CXX=g++
check_installation "builds with no autotools, pkg-config or C++" build_with_only_a_c_compiler
check "$name: -static-pie works or does not link" never_fails_at_run_time link_with -static-pie
check "$name: libkqueue's names are off by default" libkqueue_names_are
check_projects

select_installation clone
export CC=clang CXX=clang++
if [ -e "$top_srcdir/.git" ]; then
    check_installation "builds with clang" build_from_clone
    check "$name: -static-pie works or does not link" never_fails_at_run_time link_with -static-pie
    check "$name: libkqueue's names, without its soname" libkqueue_names_are \
        /include/kqueue/sys/event.h /lib/libkqueue.a /lib/libkqueue.so /lib/pkgconfig/libkqueue.pc
    check "$name: a project set up for libkqueue rebuilds" project_works libkqueue
    check_projects
else
    check "$name" skip "this is not a git checkout"
fi

select_installation musl
export CC=musl-gcc CXX=
check_installation "builds" build_with_musl
check "$name: -static-pie works or does not link" never_fails_at_run_time link_musl_static_pie
check "$name: C, shared and static, with make" c_project_works

finish
