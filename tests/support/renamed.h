/* Calls from files that are built so that glibc's headers give them other names. */
#ifndef TESTS_RENAMED_H
#define TESTS_RENAMED_H

#include <stdio.h>

void strict_signal(int number, void (*handler)(int));
int renamed_dup(int fd);
FILE *renamed_freopen(const char *path, FILE *stream);

#endif
