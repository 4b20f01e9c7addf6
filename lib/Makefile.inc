lib_LTLIBRARIES = lib/libsplitkq.la
pkgconfig_DATA = lib/splitkq.pc

publicdir = $(includedir)/splitkq/sys
public_HEADERS = include/sys/event.h

# current:revision:age. A fix moves revision; an addition, current and age; a break, current alone.
LIBTOOL_VERSION = 1:0:1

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

# The library is compiled as one unit, so that the compiler can inline across its files.
nodist_lib_libsplitkq_la_SOURCES = lib/unit.c
CLEANFILES += lib/unit.c
EXTRA_DIST += $(LIB_FILES)

lib/unit.c: $(top_srcdir)/lib/Makefile.inc
	$(AM_V_GEN)$(MKDIR_P) lib && \
		printf '%s\n' $(LIB_FILES) | sed -n 's|^lib/\(.*\.c\)$$|#include "\1"|p' >$@

# By layer, from the bottom.
LIB_FILES = \
	lib/base/assert.h \
	lib/base/base.h \
	lib/base/cancel.h \
	lib/base/clock.c lib/base/clock.h \
	lib/base/libc.c lib/base/libc.h \
	lib/base/list.h \
	lib/base/lock.c lib/base/lock.h \
	lib/base/netlink.h \
	lib/base/overrides.h \
	lib/base/process.c lib/base/process.h \
	lib/base/procfs.c lib/base/procfs.h \
	lib/base/sys.h \
	lib/base/table.c lib/base/table.h \
	lib/fd/closing.c lib/fd/closing.h \
	lib/fd/handle.c lib/fd/handle.h \
	lib/fd/number.c lib/fd/number.h \
	lib/fd/private.c lib/fd/private.h \
	lib/fd/slot.c lib/fd/slot.h \
	lib/fd/subscription.c lib/fd/subscription.h \
	lib/fd/unhooked.c lib/fd/unhooked.h \
	lib/fd/wakeup.c lib/fd/wakeup.h \
	lib/core/change.c lib/core/change.h \
	lib/core/deadline.c lib/core/deadline.h \
	lib/core/deliver.c lib/core/deliver.h \
	lib/core/filter.h \
	lib/core/format.c lib/core/format.h \
	lib/core/knote.c lib/core/knote.h \
	lib/core/mailbox.c lib/core/mailbox.h \
	lib/core/queue.c lib/core/queue.h \
	lib/core/recheck.c lib/core/recheck.h \
	lib/core/source.c lib/core/source.h \
	lib/epoll/check.c lib/epoll/check.h \
	lib/epoll/entry.c lib/epoll/entry.h \
	lib/epoll/report.c lib/epoll/report.h \
	lib/epoll/scan.c lib/epoll/scan.h \
	lib/epoll/set.c lib/epoll/set.h \
	lib/source/connector.c lib/source/connector.h \
	lib/source/disposition.c lib/source/disposition.h \
	lib/source/inotify.c lib/source/inotify.h \
	lib/source/interruption.c lib/source/interruption.h \
	lib/source/mounts.c lib/source/mounts.h \
	lib/source/signal_action.c lib/source/signal_action.h \
	lib/source/signal_count.c lib/source/signal_count.h \
	lib/source/signal_kill.c lib/source/signal_kill.h \
	lib/source/signal_pending.c lib/source/signal_pending.h \
	lib/source/signal_send.c lib/source/signal_send.h \
	lib/source/signal_state.c lib/source/signal_state.h \
	lib/source/signal_threads.c lib/source/signal_threads.h \
	lib/source/signalfd.c lib/source/signalfd.h \
	lib/source/signals.c lib/source/signals.h \
	lib/filter/descriptor.c lib/filter/descriptor.h \
	lib/filter/edge.c lib/filter/edge.h \
	lib/filter/empty.c \
	lib/filter/except.c \
	lib/filter/exit_status.c lib/filter/exit_status.h \
	lib/filter/file.c lib/filter/file.h \
	lib/filter/filters.c lib/filter/filters.h \
	lib/filter/fs.c \
	lib/filter/identity.c lib/filter/identity.h \
	lib/filter/kind.c lib/filter/kind.h \
	lib/filter/name.c lib/filter/name.h \
	lib/filter/nested.c lib/filter/nested.h \
	lib/filter/notes.c lib/filter/notes.h \
	lib/filter/proc.c \
	lib/filter/procdesc.c \
	lib/filter/read.c \
	lib/filter/sender.c lib/filter/sender.h \
	lib/filter/signal.c \
	lib/filter/socket.c lib/filter/socket.h \
	lib/filter/timer.c \
	lib/filter/user.c \
	lib/filter/vnode.c \
	lib/filter/write.c \
	lib/api/kevent.c \
	lib/api/kqueue.c \
	lib/api/start.c lib/api/start.h \
	lib/api/time_size.c \
	lib/api/trace.c lib/api/trace.h \
	lib/api/wait.c lib/api/wait.h \
	lib/hook/close.c \
	lib/hook/dup.c \
	lib/hook/hook.h \
	lib/hook/seek.c \
	lib/hook/shutdown.c \
	lib/hook/sigmask.c \
	lib/hook/signal.c \
	lib/hook/sigwait.c \
	lib/hook/stream.c
