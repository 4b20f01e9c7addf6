# make bench [ONLY='part of a name'] [OTHER_KQUEUE='flags to build against another kqueue library']
BENCHMARKS = tests/bench/compare tests/bench/floor tests/bench/splitkq tests/bench/unhooked
EXTRA_PROGRAMS += $(BENCHMARKS)
CLEANFILES += $(BENCHMARKS) tests/bench/other

WORKER = tests/bench/worker.c tests/bench/worker.h tests/bench/workload.h tests/bench/workloads.c

tests_bench_compare_SOURCES = tests/bench/compare.c tests/bench/workloads.c
tests_bench_compare_LDADD = -lm
tests_bench_floor_SOURCES = tests/bench/floor.c $(WORKER)
tests_bench_floor_LDADD = $(LIBC_PARTS)
tests_bench_splitkq_SOURCES = tests/bench/kqueue.c $(WORKER)
tests_bench_splitkq_LDADD = lib/libsplitkq.la $(LIBC_PARTS)
# With libc ahead of the library, nothing reaches the overrides. libtool would drop a plain -lc.
tests_bench_unhooked_SOURCES = $(tests_bench_splitkq_SOURCES)
tests_bench_unhooked_LDFLAGS = $(AM_LDFLAGS) -Wl,-lc
tests_bench_unhooked_LDADD = $(tests_bench_splitkq_LDADD)

.PHONY: bench
bench: $(BENCHMARKS)
	$(AM_V_at)test -z '$(OTHER_KQUEUE)' || $(CC) $(AM_CFLAGS) $(CFLAGS) -o tests/bench/other \
		$(srcdir)/tests/bench/kqueue.c $(srcdir)/tests/bench/worker.c \
		$(srcdir)/tests/bench/workloads.c $(OTHER_KQUEUE) $(LIBC_PARTS)
	$(AM_V_at)tests/bench/compare '$(ONLY)' tests/bench/floor tests/bench/splitkq \
		tests/bench/unhooked `test -z '$(OTHER_KQUEUE)' || echo tests/bench/other`
