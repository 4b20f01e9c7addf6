/* What kind of thing a pollable descriptor is. We find out at its first event, not at the add. */
#ifndef SKQ_KIND_H
#define SKQ_KIND_H

#include "base/base.h"

#include <sys/stat.h>

enum kind {
    KIND_UNKNOWN,
    KIND_SOCKET,
    KIND_PIPE,
    KIND_FIFO,
    KIND_TERMINAL,
    KIND_EVENTFD,
    KIND_KQUEUE,
    KIND_FUSE_FILE, /* a regular file that epoll accepts, and calls ready for ever */
    KIND_OTHER,
};

/* KIND_UNKNOWN if the kernel would not say. */
enum kind skq_kind_of(int fd);

bool skq_is_anonymous_pipe(int fd);
bool skq_is_on_fuse(int fd);
bool skq_is_on_overlay(int fd);

/* inotify accepts one, and then says nothing of it. */
bool skq_is_memfd(int fd, const struct stat *status);

/* Reads an eventfd's counter, and leaves it as it is. False if /proc does not show it. */
bool skq_eventfd_counter(int fd, uint64_t *counter);

#endif
