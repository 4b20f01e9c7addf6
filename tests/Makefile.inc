# Every test speaks TAP, so that `make check` gives a result for each case.
TEST_EXTENSIONS = .sh
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
SH_LOG_DRIVER = $(TAP_DRIVER)
AM_TESTS_ENVIRONMENT = export CRITERION_ENABLE_TAP=1 top_srcdir='$(abs_top_srcdir)' \
	SPLITKQ_LIBRARY='$(abs_top_builddir)/lib/.libs/libsplitkq.so';

AM_CPPFLAGS += -iquote $(top_srcdir)/tests $(CRITERION_CFLAGS)
# Real executables rather than libtool's wrapper scripts.
AM_LDFLAGS = -no-install
TEST_LIBS = $(CRITERION_LIBS) $(LIBC_PARTS) $(TEST_LIBC_PARTS)

SUPPORT = tests/support/events.c tests/support/fixture.c tests/support/libc.c \
	tests/support/namespaces.c tests/support/renamed.c tests/support/sanitizers.c \
	tests/support/sources.c tests/support/tasks.c
EXTRA_DIST += tests/support/libc.h tests/support/namespaces.h tests/support/renamed.h \
	tests/support/sources.h tests/support/support.h

SUITES = \
	tests/suites/abi.c \
	tests/suites/call.c \
	tests/suites/caller.c \
	tests/suites/change.c \
	tests/suites/edge.c \
	tests/suites/empty.c \
	tests/suites/file.c \
	tests/suites/flag.c \
	tests/suites/fork.c \
	tests/suites/fuse.c \
	tests/suites/handler.c \
	tests/suites/life.c \
	tests/suites/namespace.c \
	tests/suites/nested.c \
	tests/suites/open.c \
	tests/suites/order.c \
	tests/suites/override.c \
	tests/suites/proc.c \
	tests/suites/read_end.c \
	tests/suites/read_other.c \
	tests/suites/read_socket.c \
	tests/suites/report.c \
	tests/suites/signal.c \
	tests/suites/signal_blocked.c \
	tests/suites/signal_copies.c \
	tests/suites/signal_threads.c \
	tests/suites/stack.c \
	tests/suites/thread.c \
	tests/suites/timer.c \
	tests/suites/trace.c \
	tests/suites/unwatchable.c \
	tests/suites/user.c \
	tests/suites/vnode.c \
	tests/suites/withheld.c \
	tests/suites/write.c

EXTRA_DIST += tests/suites/signal.h
EXTRA_DIST += tests/linkage/two-copies.sh
EXTRA_DIST += tests/linkage/checked.sh tests/linkage/preload.sh tests/no-criterion.sh

if HAVE_CRITERION
# The same suites, in each way that a program can get the library.
check_PROGRAMS += tests/shared tests/static tests/indirect tests/dlopen
TESTS += tests/shared tests/static tests/indirect tests/dlopen tests/linkage/preload.sh
TESTS += tests/linkage/two-copies.sh

# The programs link the objects of this library, so that each suite is compiled once.
check_LTLIBRARIES += tests/libsuites.la
tests_libsuites_la_SOURCES = $(SUPPORT) $(SUITES) tests/linkage/indirect.c
tests_libsuites_la_LDFLAGS = -rpath $(abs_builddir)/tests -shared -avoid-version $(WRAP_FLAGS)
tests_libsuites_la_LIBADD = lib/libsplitkq.la $(TEST_LIBS)

tests_shared_SOURCES = tests/linkage/linked.c
tests_shared_LDADD = $(SUITE_OBJECTS) lib/libsplitkq.la $(TEST_LIBS)

tests_static_SOURCES = tests/linkage/linked.c
tests_static_LDFLAGS = $(AM_LDFLAGS) -static $(WRAP_FLAGS)
tests_static_LDADD = $(tests_shared_LDADD)

tests_dlopen_SOURCES = tests/linkage/loaded.c
tests_dlopen_LDADD = $(SUITE_OBJECTS) $(TEST_LIBS)

# Named as a file, or libtool would link the program with splitkq too.
tests_indirect_SOURCES = tests/linkage/indirect-main.c
tests_indirect_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,$(abs_builddir)/tests/.libs \
	-Wl,--no-as-needed,tests/.libs/libsuites.so
tests_indirect_LDADD = tests/support/sanitizers.lo $(TEST_LIBS)
tests_indirect_DEPENDENCIES = tests/libsuites.la

if HAVE_AUXILIARY
check_PROGRAMS += tests/auxiliary
TESTS += tests/auxiliary

check_LTLIBRARIES += tests/libauxiliary.la
tests_libauxiliary_la_SOURCES = tests/linkage/auxiliary.c
tests_libauxiliary_la_LDFLAGS = $(tests_libsuites_la_LDFLAGS) $(AUXILIARY_FLAGS)
tests_libauxiliary_la_LIBADD = $(tests_shared_LDADD)

tests_auxiliary_SOURCES = $(tests_indirect_SOURCES)
tests_auxiliary_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,$(abs_builddir)/tests/.libs \
	-Wl,--no-as-needed,tests/.libs/libauxiliary.so
tests_auxiliary_LDADD = $(tests_indirect_LDADD)
tests_auxiliary_DEPENDENCIES = tests/libauxiliary.la
endif

check_LTLIBRARIES += tests/libchecked.la
TESTS += tests/linkage/checked.sh
nodist_tests_libchecked_la_SOURCES = lib/unit.c
tests_libchecked_la_CPPFLAGS = $(lib_libsplitkq_la_CPPFLAGS) -DSKQ_CHECKS=1 -DSKQ_GENERATION_BITS=3
tests_libchecked_la_CFLAGS = $(lib_libsplitkq_la_CFLAGS)
tests_libchecked_la_LDFLAGS = -rpath $(abs_builddir)/tests -shared -avoid-version -Wl,-z,now \
	-Wl,-z,nodelete
tests_libchecked_la_LIBADD = $(LIBC_PARTS)

SUPPORT_OBJECTS = $(SUPPORT:.c=.lo)
SUITE_OBJECTS = $(SUPPORT_OBJECTS) $(SUITES:.c=.lo)
else
TESTS += tests/no-criterion.sh
endif
