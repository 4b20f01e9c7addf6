#ifndef SKQ_FILE_H
#define SKQ_FILE_H

#include "knote.h"

/* Evaluates EVFILT_READ on a regular file or directory, from its size and offset. */
enum verdict skq_file_unread(const struct knote *knote, struct report *report);

#endif
