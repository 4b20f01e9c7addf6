/* The filter for each EVFILT_ constant. */
#ifndef SKQ_FILTERS_H
#define SKQ_FILTERS_H

#include "core/filter.h"

/* NULL for one that Linux cannot back. */
const struct filter *skq_filter_find(int id);

#endif
