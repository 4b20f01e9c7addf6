#!/bin/sh
# guest.sh COMMAND...: runs it on $KERNEL under qemu-system, with its output and its status.
# The guest has no network and no disk: only $BUSYBOX, and what is built under this directory.
set -eu

: "${KERNEL:?name a kernel image}" "${BUSYBOX:?name a static busybox}" "${CC:?}" "${host_cpu:?}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
root=$scratch/root

case $host_cpu in
x86_64 | i?86) machine='qemu-system-x86_64 -machine pc -cpu qemu64' console=ttyS0 ;;
aarch64) machine='qemu-system-aarch64 -machine virt -cpu cortex-a57' console=ttyAMA0 ;;
*)
    echo "guest.sh: no machine is known for $host_cpu" >&2
    exit 1
    ;;
esac

# The loader and the shared libraries that these files name.
needed_by() {
    readelf -dlW "$@" 2>/dev/null |
        sed -n -e 's/.*(NEEDED).*\[\(.*\)\]/\1/p' -e 's/.*interpreter: \(.*\)\]/\1/p' | sort -u
}

# From where the compiler finds it, which is right for a cross compiler too. It does not find ours.
add_library() {
    case $1 in
    /*) target=$root$1 ;;
    *) target=$root/lib/$1 ;;
    esac
    file=$($CC -print-file-name="${1##*/}")
    [ -e "$file" ] || file=$1
    [ -e "$file" ] && [ ! -e "$target" ] || return 0
    install -D "$file" "$target"
    for name in $(needed_by "$target"); do
        add_library "$name"
    done
}

# Under the same paths, which the programs have built in.
add_programs() {
    find "$PWD/lib" "$PWD/tests" -perm -u+x ! -type d >"$scratch/programs"
    case $1 in
    /*) echo "$1" ;;
    *) echo "$PWD/$1" ;;
    esac | cat - "$scratch/programs" | cpio --quiet -pdu "$root"
    # glibc loads libgcc_s when a thread is cancelled.
    # shellcheck disable=SC2046 # a word per file
    for name in libgcc_s.so.1 $(needed_by $(cat "$scratch/programs")); do
        add_library "$name"
    done
}

# A distribution's kernel would load these on demand, from beside /boot.
add_modules() {
    modules=$(dirname "$KERNEL")/../lib/modules/${KERNEL##*/vmlinuz-}
    [ -d "$modules" ] || return 0
    for module in fuse overlay unix_diag; do
        find "$modules" -name "$module.ko*" -exec cp {} "$root/modules" \;
    done
}

quote() {
    for word; do
        printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"
    done
}

add_command() {
    env | grep -E '^(CRITERION|MODEL|SPLITKQ)_' | while read -r setting; do
        echo "export $(quote "$setting")"
    done
    echo "cd $(quote "$PWD") && exec $(quote "$@")"
} >"$root/command"

mkdir -p "$root/modules"
install -D "$BUSYBOX" "$root/bin/busybox"
install "$(dirname "$0")/init.sh" "$root/init"
add_programs "$1"
add_modules
add_command "$@"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$scratch/initramfs"

# A guest that panics, or hangs until the limit, prints no status.
# shellcheck disable=SC2086 # a list of words
timeout --foreground "${GUEST_SECONDS:-900}" $machine -accel tcg -smp 2 -m 2048 -nodefaults \
    -nic none -display none -serial stdio -no-reboot -kernel "$KERNEL" \
    -initrd "$scratch/initramfs" -append "console=$console loglevel=1 panic=-1 no_timer_check" \
    </dev/null | tr -d '\r' | tee "$scratch/console"
grep -qx '# guest: exit status 0' "$scratch/console"
