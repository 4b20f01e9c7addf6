lib_LTLIBRARIES = lib/libsplitkq.la
pkgconfig_DATA = lib/splitkq.pc

publicdir = $(includedir)/splitkq/sys
public_HEADERS = include/sys/event.h

# current:revision:age. A fix moves revision; an addition, current and age; a break, current alone.
LIBTOOL_VERSION = 0:0:0

lib_libsplitkq_la_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(AM_CPPFLAGS) \
	-iquote $(top_srcdir)/lib
# Vector loads of fields that were just stored one by one stall, and that is all there is to gain.
lib_libsplitkq_la_CFLAGS = -std=c11 -Wall -Wextra -fvisibility=hidden -fno-plt \
	-fno-tree-slp-vectorize $(LIB_EXTRA_CFLAGS)
# Bound at load and never unloaded, because the kernel may call our signal catcher at any time.
lib_libsplitkq_la_LDFLAGS = -version-info $(LIBTOOL_VERSION) -Wl,-z,now -Wl,-z,nodelete \
	-Wl,--version-script=$(top_srcdir)/lib/splitkq.map
lib_libsplitkq_la_LIBADD = $(LIBC_PARTS)
EXTRA_lib_libsplitkq_la_DEPENDENCIES = lib/splitkq.map
EXTRA_DIST += lib/splitkq.map

# Compiled as parts of hot_path.c.
EXTRA_DIST += lib/change.c lib/entry.c lib/filter/descriptor.c lib/filter/read.c lib/harvest.c \
	lib/kevent.c lib/knote.c lib/scan.c lib/wait.c

lib_libsplitkq_la_SOURCES = \
	lib/alarm.c lib/alarm.h lib/base.h lib/bell.c lib/bell.h lib/census.c lib/census.h \
	lib/change.h lib/clock.h lib/closing.c lib/closing.h lib/deliver.h lib/entry.h \
	lib/format.h lib/harvest.h lib/held.c lib/held.h lib/hot_path.c lib/knote.h lib/kqueue.c \
	lib/list.h lib/lock.c lib/lock.h lib/mailbox.c lib/mailbox.h lib/number.c lib/number.h \
	lib/pool.c lib/pool.h lib/private.c lib/private.h lib/process.c lib/process.h \
	lib/procfs.c lib/procfs.h lib/queue.c lib/queue.h lib/scan.h lib/set.c lib/set.h \
	lib/slot.c lib/slot.h lib/sys.h lib/table.c lib/table.h lib/tie.c lib/tie.h lib/trace.c \
	lib/trace.h lib/wait.h \
	lib/filter/connector.c lib/filter/connector.h lib/filter/descriptor.h \
	lib/filter/except.c lib/filter/exit_status.c lib/filter/exit_status.h lib/filter/file.c \
	lib/filter/file.h lib/filter/filter.c lib/filter/filter.h lib/filter/fs.c \
	lib/filter/identity.c lib/filter/identity.h lib/filter/inode.c lib/filter/inode.h \
	lib/filter/kind.c lib/filter/kind.h lib/filter/mounts.c lib/filter/mounts.h \
	lib/filter/netlink.h lib/filter/notes.c lib/filter/notes.h lib/filter/proc.c \
	lib/filter/signal.c lib/filter/socket.c lib/filter/socket.h lib/filter/timer.c \
	lib/filter/user.c lib/filter/vnode.c lib/filter/write.c \
	lib/hook/close.c lib/hook/dup.c lib/hook/hook.h lib/hook/libc.c lib/hook/signal.c \
	lib/hook/stream.c \
	lib/signal/disposition.c lib/signal/disposition.h lib/signal/interruption.c \
	lib/signal/interruption.h lib/signal/signals.h lib/signal/tally.c lib/signal/tally.h
