# The tests on other systems: another libc or processor, or another kernel.
EXTRA_DIST += tests/platform/guest.sh tests/platform/init.sh tests/platform/verdicts.sh

if BUNDLED_RUNNER
# Shared, as Criterion is, so that a program and its libraries have one list of tests.
check_LTLIBRARIES += tests/platform/librunner.la
tests_platform_librunner_la_SOURCES = tests/platform/runner.c tests/platform/criterion/criterion.h
tests_platform_librunner_la_LDFLAGS = -rpath $(abs_builddir)/tests/platform -shared -avoid-version
AM_CPPFLAGS += -I$(top_srcdir)/tests/platform
TEST_LIBS += tests/platform/librunner.la

check_PROGRAMS += tests/platform/verdicts
tests_platform_verdicts_LDADD = tests/platform/librunner.la
TESTS += tests/platform/verdicts.sh
endif

# make kerneltest KERNEL=DIR/boot/vmlinuz-VERSION [BUSYBOX=FILE] [TESTS='PROGRAM...']
# Each program gets a guest of its own. The tests that need a compiler or tap.sh are left out.
BUSYBOX = /bin/busybox
GUEST = env KERNEL=$(KERNEL) BUSYBOX=$(BUSYBOX) host_cpu=$(host_cpu) \
	$(abs_top_srcdir)/tests/platform/guest.sh

.PHONY: kerneltest
kerneltest:
	@test -f '$(KERNEL)' || { echo 'usage: make kerneltest KERNEL=DIR/boot/vmlinuz-VERSION' >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) check LOG_COMPILER='$(GUEST)' SH_LOG_COMPILER='$(GUEST)' \
		TESTS="`for test in $(TESTS); do \
			grep -qs '/tap\.sh' $(srcdir)/$$test || echo $$test; done | xargs`"
