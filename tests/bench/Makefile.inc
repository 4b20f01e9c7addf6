# make bench [ONLY='part of a name'] [OTHER_KQUEUE='flags to build against another kqueue library']
BENCHMARKS = tests/bench/compare tests/bench/floor tests/bench/splitkq tests/bench/in-library \
	tests/bench/unhooked tests/bench/growth tests/bench/growth-unhooked
EXTRA_PROGRAMS += $(BENCHMARKS)
CLEANFILES += $(BENCHMARKS) tests/bench/libworker.la tests/bench/other

WORKER = tests/bench/worker.c tests/bench/worker.h tests/bench/workload.h tests/bench/workloads.c

tests_bench_compare_SOURCES = tests/bench/compare.c tests/bench/workloads.c
tests_bench_compare_LDADD = -lm
tests_bench_floor_SOURCES = tests/bench/floor.c $(WORKER)
tests_bench_floor_LDADD = $(LIBC_PARTS)
tests_bench_splitkq_SOURCES = tests/bench/kqueue.c $(WORKER)
tests_bench_splitkq_LDADD = lib/libsplitkq.la $(LIBC_PARTS)
# The whole worker is a shared library, linked as splitkq-library.pc says. The program names it as a
# file, or libtool would link the program with splitkq too.
EXTRA_LTLIBRARIES = tests/bench/libworker.la
tests_bench_libworker_la_SOURCES = $(tests_bench_splitkq_SOURCES)
tests_bench_libworker_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
tests_bench_libworker_la_LDFLAGS = -rpath $(abs_builddir)/tests/bench -shared -avoid-version \
	$(WRAP_FLAGS) $(AUXILIARY_FLAGS)
tests_bench_libworker_la_LIBADD = $(tests_bench_splitkq_LDADD)
tests_bench_in_library_SOURCES =
tests_bench_in_library_LDFLAGS = $(AM_LDFLAGS) -Wl,-rpath,$(abs_builddir)/tests/bench/.libs \
	-Wl,tests/bench/.libs/libworker.so
tests_bench_in_library_DEPENDENCIES = tests/bench/libworker.la
# With libc ahead of the library, nothing reaches the overrides. libtool would drop a plain -lc.
tests_bench_unhooked_SOURCES = $(tests_bench_splitkq_SOURCES)
tests_bench_unhooked_LDFLAGS = $(AM_LDFLAGS) -Wl,-lc
tests_bench_unhooked_LDADD = $(tests_bench_splitkq_LDADD)
tests_bench_growth_SOURCES = tests/bench/growth.c tests/bench/crowd.c tests/bench/crowd.h
tests_bench_growth_LDADD = $(tests_bench_splitkq_LDADD)
tests_bench_growth_unhooked_SOURCES = $(tests_bench_growth_SOURCES)
tests_bench_growth_unhooked_LDFLAGS = $(tests_bench_unhooked_LDFLAGS)
tests_bench_growth_unhooked_LDADD = $(tests_bench_splitkq_LDADD)

.PHONY: bench
bench: $(BENCHMARKS)
	$(AM_V_at)test -z '$(OTHER_KQUEUE)' || $(CC) $(AM_CFLAGS) $(CFLAGS) -o tests/bench/other \
		$(srcdir)/tests/bench/kqueue.c $(srcdir)/tests/bench/worker.c \
		$(srcdir)/tests/bench/workloads.c $(OTHER_KQUEUE) $(LIBC_PARTS)
	$(AM_V_at)tests/bench/compare '$(ONLY)' tests/bench/floor tests/bench/splitkq \
		tests/bench/in-library tests/bench/unhooked \
		`test -z '$(OTHER_KQUEUE)' || echo tests/bench/other`
	$(AM_V_at)test -n '$(ONLY)' || { tests/bench/growth 'with the overrides' && \
		tests/bench/growth-unhooked 'without the overrides'; }
