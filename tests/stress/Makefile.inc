# Faults, counts of system calls, scale and races, each with and without the overrides.
# SPLITKQ_STRESS_SECONDS=600 makes the churn and each race go on for ten minutes.
# A program's --verbose option prints what it measured.

EXTRA_DIST += tests/stress/interposed-loaded.sh tests/stress/wrappers.ldflags

if HAVE_CRITERION
check_PROGRAMS += tests/stress/interposed tests/stress/interposed-dlopen tests/stress/races \
	tests/stress/races-dlopen
TESTS += tests/stress/interposed tests/stress/interposed-loaded.sh tests/stress/races \
	tests/stress/races-dlopen

check_LTLIBRARIES += tests/stress/libwrappers.la tests/stress/libinterposed.la
tests_stress_libwrappers_la_SOURCES = tests/stress/wrappers.c
nodist_tests_stress_libinterposed_la_SOURCES = lib/unit.c
tests_stress_libinterposed_la_CPPFLAGS = $(lib_libsplitkq_la_CPPFLAGS) -DSKQ_NO_INLINE_SYSCALLS
tests_stress_libinterposed_la_CFLAGS = $(lib_libsplitkq_la_CFLAGS)
tests_stress_libinterposed_la_LDFLAGS = -rpath $(abs_builddir)/tests/stress -shared -avoid-version \
	-Wl,-z,now -Wl,-z,nodelete -Wl,@$(top_srcdir)/tests/stress/wrappers.ldflags
tests_stress_libinterposed_la_LIBADD = tests/stress/libwrappers.la $(LIBC_PARTS)
tests_stress_libinterposed_la_DEPENDENCIES = tests/stress/libwrappers.la tests/stress/wrappers.ldflags

STRESS_SUPPORT = tests/stress/stress.c tests/stress/stress.h
INTERPOSED_TESTS = $(STRESS_SUPPORT) tests/stress/interposer.c tests/stress/interposer.h \
	tests/stress/trial.c tests/stress/trial.h tests/stress/churn.c tests/stress/counts.c \
	tests/stress/fault_filters.c tests/stress/fault_numbers.c tests/stress/limits.c \
	tests/stress/counts_files.c tests/stress/scale.c tests/stress/spinning.c \
	tests/stress/growth.c tests/stress/overtaken.c tests/bench/crowd.c tests/bench/crowd.h

tests_stress_interposed_SOURCES = $(INTERPOSED_TESTS) tests/linkage/linked.c
tests_stress_interposed_LDADD = $(SUPPORT_OBJECTS) tests/stress/libinterposed.la $(TEST_LIBS)

# The wrappers call back into the program.
tests_stress_interposed_dlopen_SOURCES = $(INTERPOSED_TESTS) tests/linkage/loaded.c
tests_stress_interposed_dlopen_LDFLAGS = $(AM_LDFLAGS) -export-dynamic
tests_stress_interposed_dlopen_LDADD = $(SUPPORT_OBJECTS) $(TEST_LIBS)

RACE_TESTS = $(STRESS_SUPPORT) tests/stress/race_close.c tests/stress/race_relay.c \
	tests/stress/race_wake.c tests/stress/storm.c tests/stress/storm.h

tests_stress_races_SOURCES = $(RACE_TESTS) tests/linkage/linked.c
tests_stress_races_LDADD = $(SUPPORT_OBJECTS) lib/libsplitkq.la $(TEST_LIBS)

tests_stress_races_dlopen_SOURCES = $(RACE_TESTS) tests/linkage/loaded.c
tests_stress_races_dlopen_LDADD = $(SUPPORT_OBJECTS) $(TEST_LIBS)
endif
