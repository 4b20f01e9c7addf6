/* Running a test in a child with user and mount namespaces of its own. */
#ifndef TESTS_NAMESPACES_H
#define TESTS_NAMESPACES_H

#include "support/support.h"

/* Skips the test if the child exits with NOT_PERMITTED. */
enum { NOT_PERMITTED = 77 };
void run_if_permitted(void (*body)(void));

/* The rest is for the child. */

/* Makes it root of the new namespaces, with a new kqueue in `kq` and a directory named "mount". */
void enter_namespaces(int more);
void mount_one(void);
void write_text(const char *path, const char *text);

bool has_event(int filter, int flags, unsigned int fflags, const struct timespec *timeout);
bool is_quiet(void);

#endif
