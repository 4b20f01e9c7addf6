/* The table of filters. */
#include "filter/filters.h"

#include "core/queue.h"

#define FILTERS(ROW)                                                                               \
    ROW(EVFILT_READ, skq_read_filter)                                                              \
    ROW(EVFILT_WRITE, skq_write_filter)                                                            \
    ROW(EVFILT_VNODE, skq_vnode_filter)                                                            \
    ROW(EVFILT_PROC, skq_proc_filter)                                                              \
    ROW(EVFILT_SIGNAL, skq_signal_filter)                                                          \
    ROW(EVFILT_TIMER, skq_timer_filter)                                                            \
    ROW(EVFILT_PROCDESC, skq_procdesc_filter)                                                      \
    ROW(EVFILT_FS, skq_fs_filter)                                                                  \
    ROW(EVFILT_USER, skq_user_filter)                                                              \
    ROW(EVFILT_EMPTY, skq_empty_filter)                                                            \
    ROW(EVFILT_EXCEPT, skq_except_filter)

#define DECLARE_FILTER(id, name) extern const struct filter name;
#define PLACE_FILTER(id, name)   [-(id)] = &name,

FILTERS(DECLARE_FILTER)

const struct filter *skq_filter_find(int id)
{
    static const struct filter *const filters[KNOTE_TABLES] = {FILTERS(PLACE_FILTER)};

    return id < 0 && id > -KNOTE_TABLES ? filters[-id] : NULL;
}
