#ifndef SKQ_FILE_H
#define SKQ_FILE_H

#include "knote.h"

/* EVFILT_READ on a file whose changes nobody announces. Under EV_CLEAR a new size is the edge. */
enum verdict skq_file_unread_unwatched(const struct knote *knote, struct edge *edge,
                                       struct report *report);

#endif
