# Hostile changelists: seeded in `make check`, and guided by libFuzzer in
#   make fuzz [FUZZ_SECONDS=60] [FUZZ_CC=clang]
# That leaves an input that fails as tests/fuzz/failed-*, which `tests/fuzz/fuzzer FILE` repeats.
HARNESS = tests/fuzz/harness.c tests/fuzz/harness.h tests/fuzz/input.c tests/fuzz/input.h \
	tests/fuzz/targets.c tests/fuzz/targets.h

if HAVE_CRITERION
check_PROGRAMS += tests/fuzz/seeded
TESTS += tests/fuzz/seeded
tests_fuzz_seeded_SOURCES = $(HARNESS) tests/fuzz/seeded.c tests/linkage/linked.c tests/model/dice.c
tests_fuzz_seeded_LDADD = $(SUPPORT_OBJECTS) lib/libsplitkq.la $(TEST_LIBS)
endif

FUZZ_CC = clang
FUZZ_SECONDS = 60
FUZZER_INPUTS = tests/fuzz/fuzzer.c $(HARNESS)
EXTRA_DIST += tests/fuzz/fuzzer.c
CLEANFILES += tests/fuzz/fuzzer

# The library is compiled again, because libFuzzer steers by its coverage. The usual build of it
# is a prerequisite only because it knows every file that its sources include.
tests/fuzz/fuzzer: $(FUZZER_INPUTS) lib/libsplitkq.la
	$(AM_V_at)$(MKDIR_P) tests/fuzz
	$(AM_V_CCLD)$(FUZZ_CC) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		$(lib_libsplitkq_la_CPPFLAGS) $(AM_CFLAGS) -o $@ \
		`for file in $(FUZZER_INPUTS); do echo $(top_srcdir)/$$file; done | grep '\.c$$'` \
		lib/unit.c $(LIBC_PARTS)

.PHONY: fuzz
fuzz: tests/fuzz/fuzzer
	$(AM_V_at)$(MKDIR_P) tests/fuzz/corpus
	tests/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=32 \
		-len_control=0 -max_len=1024 -print_final_stats=1 -artifact_prefix=tests/fuzz/failed- \
		tests/fuzz/corpus
