/*
 * One operation beside a crowd of idle registrations. tests/bench/growth.c times each pair, and
 * tests/stress/growth.c counts its system calls. Whatever fails here ends the process.
 */
#ifndef TESTS_CROWD_H
#define TESTS_CROWD_H

enum { LARGEST_CROWD = 10000 };

/* Both lists end with a NULL name. */

struct operation {
    const char *name;
    void (*run)(void); /* leaves the kqueue quiet */
};
extern const struct operation operations[];

struct crowd {
    const char *name;
    int descriptors;         /* that a member takes, at most */
    int (*join)(int member); /* returns its ident */
    void (*leave)(int ident);
};
extern const struct crowd crowds[];

/* Makes the kqueue, with what the operations need. Their files go into the current directory. */
void crowd_start(void);

/* The last to have joined leave first. */
void crowd_resize(const struct crowd *crowd, int size);

/* Runs each operation, so that what only its first run does is over. */
void crowd_settle(void);

#endif
