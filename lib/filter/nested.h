/* EVFILT_READ on another kqueue. */
#ifndef SKQ_NESTED_H
#define SKQ_NESTED_H

#include "core/filter.h"

extern const struct filter skq_nested_filter;

#endif
