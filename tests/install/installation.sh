# shellcheck shell=sh disable=SC2154 # run.sh has the other variables
# The ways in which run.sh builds and installs the library.

# What follows is about the installation of this name.
select_installation() {
    name=$1
    tree=$scratch/$name-tree
    prefix=$scratch/$name
    export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" LD_LIBRARY_PATH="$prefix/lib:."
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
    make -j2 LIB_EXTRA_CFLAGS=-Werror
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

# build_for_i386 CPPFLAGS
build_for_i386() {
    unpack
    build --host=i686-linux-gnu --disable-static CPPFLAGS="$1" CFLAGS=-O0
    make install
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
