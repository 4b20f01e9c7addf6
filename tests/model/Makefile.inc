# The library against a model of its rules. For a long run:
#   make check TESTS='tests/model/linked tests/model/loaded' MODEL_STEPS=10000000
if HAVE_CRITERION
check_PROGRAMS += tests/model/linked tests/model/loaded
TESTS += tests/model/linked tests/model/loaded

MODEL = \
	tests/model/changes.c tests/model/delivery.c tests/model/dice.c tests/model/dice.h \
	tests/model/episodes.c tests/model/files.c tests/model/filters.c tests/model/journal.c \
	tests/model/journal.h tests/model/model.h tests/model/random_change.c \
	tests/model/readiness.c tests/model/step_calls.c tests/model/step_descriptors.c \
	tests/model/step_process.c tests/model/step_traffic.c tests/model/steps.h

tests_model_linked_SOURCES = $(MODEL) tests/linkage/linked.c
tests_model_linked_LDADD = $(SUPPORT_OBJECTS) lib/libsplitkq.la $(TEST_LIBS)

tests_model_loaded_SOURCES = $(MODEL) tests/linkage/loaded.c
tests_model_loaded_LDADD = $(SUPPORT_OBJECTS) $(TEST_LIBS)
endif
