/* Turns any bytes into calls of kevent(), and aborts if the library mishandles one. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include <stddef.h>
#include <stdint.h>

/* Returns the count of events that came back, errors and receipts apart. */
long harness_run(const uint8_t *bytes, size_t size);

_Noreturn void harness_fail(const char *condition, const char *file, int line);
#define insist(condition) ((condition) ? (void)0 : harness_fail(#condition, __FILE__, __LINE__))

#endif
