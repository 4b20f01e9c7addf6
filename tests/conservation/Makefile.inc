# Nothing is lost, whatever runs beside kevent(). For a long run:
#   make check TESTS='tests/conservation/linked tests/conservation/loaded' SPLITKQ_STRESS_SECONDS=600
if HAVE_CRITERION
check_PROGRAMS += tests/conservation/linked tests/conservation/loaded
TESTS += tests/conservation/linked tests/conservation/loaded

CONSERVATION = $(STRESS_SUPPORT) tests/model/dice.c tests/model/dice.h \
	tests/conservation/actions.h tests/conservation/channels.c tests/conservation/channels.h \
	tests/conservation/delays.c tests/conservation/delays.h \
	tests/conservation/episodes.c tests/conservation/failure.c tests/conservation/failure.h \
	tests/conservation/handlers.c tests/conservation/peers.c tests/conservation/peers.h \
	tests/conservation/plan.c tests/conservation/plan.h tests/conservation/rebuilds.c \
	tests/conservation/signals.c tests/conservation/timers.c tests/conservation/users.c \
	tests/conservation/waiters.c tests/conservation/waiters.h tests/conservation/watch.c \
	tests/conservation/watch.h

tests_conservation_linked_SOURCES = $(CONSERVATION) tests/linkage/linked.c
tests_conservation_linked_LDADD = $(SUPPORT_OBJECTS) lib/libsplitkq.la $(TEST_LIBS)

tests_conservation_loaded_SOURCES = $(CONSERVATION) tests/linkage/loaded.c
tests_conservation_loaded_LDADD = $(SUPPORT_OBJECTS) $(TEST_LIBS)
endif
