/* EVFILT_READ and EVFILT_WRITE on what epoll cannot watch. */
#ifndef SKQ_FILE_H
#define SKQ_FILE_H

#include "core/filter.h"

extern const struct filter skq_file_filter;

#endif
