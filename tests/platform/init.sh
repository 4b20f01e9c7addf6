#!/bin/busybox sh
# shellcheck shell=dash
# The first process of guest.sh's guest: makes a system of it, runs /command, and stops.
set -e
# Anywhere else, this would restart the machine.
[ $$ = 1 ]
/bin/busybox --install -s /bin
export PATH=/bin

mkdir -p /proc /sys /dev /tmp
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm /dev/mqueue
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t mqueue mqueue /dev/mqueue
find /modules -type f -exec insmod {} \;
ip link set lo up
ulimit -n 524288

echo "# guest: $(uname -srm)"
# Through a pipe, so that the tests have no terminal, as under make.
set +e -o pipefail
sh /command </dev/null 2>&1 | cat
echo "# guest: exit status $?"
# Waits until the console has sent everything.
stty sane
reboot -f
