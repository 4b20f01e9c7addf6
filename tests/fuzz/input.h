/* Reads values from the input, favouring the extreme ones. Past its end come zeroes. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/event.h>

struct input {
    const uint8_t *bytes;
    size_t size;
};

int take_byte(struct input *input);
uint64_t take_extreme(struct input *input);
struct kevent take_change(struct input *input);

#endif
