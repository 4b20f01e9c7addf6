#include <sys/event.h>

#include "support/support.h"

#include <stddef.h>

Test(abi, struct_kevent_has_freebsds_layout)
{
    needs(sizeof(void *) == 8, "the offsets are those of LP64");
    cr_assert_eq(offsetof(struct kevent, ident), 0);
    cr_assert_eq(offsetof(struct kevent, filter), 8);
    cr_assert_eq(offsetof(struct kevent, flags), 10);
    cr_assert_eq(offsetof(struct kevent, fflags), 12);
    cr_assert_eq(offsetof(struct kevent, data), 16);
    cr_assert_eq(offsetof(struct kevent, udata), 24);
    cr_assert_eq(offsetof(struct kevent, ext), 32);
    cr_assert_eq(sizeof(struct kevent), 64);
    cr_assert_eq(sizeof(struct kevent64_s), 48);
}

Test(abi, ev_set_evaluates_each_argument_once_and_zeroes_ext)
{
    struct kevent list[2];
    struct kevent *next = list;
    unsigned short calls = 0;

    memset(list, 0xff, sizeof(list));
    EV_SET(next++, ++calls, ++calls, ++calls, ++calls, ++calls, &list[++calls - 6]);
    cr_assert(next == list + 1 && calls == 6);
    cr_assert(list[0].ident == 1 && list[0].filter == 2 && list[0].flags == 3);
    cr_assert(list[0].fflags == 4 && list[0].data == 5 && list[0].udata == list);
    cr_assert_eq(list[0].ext[0] | list[0].ext[1] | list[0].ext[2] | list[0].ext[3], 0);

    EV_SET(list, (uintptr_t)list->data, 0, 0, 0, (int64_t)list->ident, NULL);
    cr_assert(list->ident == 5 && list->data == 1, "the arguments may read the target");
}

Test(abi, constants_have_freebsds_values)
{
    // clang-format off
#define IS(name, value) {#name, name, value}
    static const struct {
        const char *name;
        int64_t actual, expected;
    } constants[] = {
        IS(EVFILT_READ, -1), IS(EVFILT_WRITE, -2), IS(EVFILT_AIO, -3), IS(EVFILT_VNODE, -4),
        IS(EVFILT_PROC, -5), IS(EVFILT_SIGNAL, -6), IS(EVFILT_TIMER, -7), IS(EVFILT_PROCDESC, -8),
        IS(EVFILT_FS, -9), IS(EVFILT_LIO, -10), IS(EVFILT_USER, -11), IS(EVFILT_SENDFILE, -12),
        IS(EVFILT_EMPTY, -13), IS(EVFILT_SYSCOUNT, 13),
        IS(EV_ADD, 0x1), IS(EV_DELETE, 0x2), IS(EV_ENABLE, 0x4), IS(EV_DISABLE, 0x8),
        IS(EV_ONESHOT, 0x10), IS(EV_CLEAR, 0x20), IS(EV_RECEIPT, 0x40), IS(EV_DISPATCH, 0x80),
        IS(EV_FORCEONESHOT, 0x100), IS(EV_KEEPUDATA, 0x200), IS(EV_DROP, 0x1000),
        IS(EV_FLAG1, 0x2000), IS(EV_FLAG2, 0x4000), IS(EV_ERROR, 0x4000), IS(EV_EOF, 0x8000),
        IS(EV_SYSFLAGS, 0xf000), IS(NOTE_LOWAT, 0x1), IS(NOTE_FILE_POLL, 0x2),
        IS(NOTE_DELETE, 0x1), IS(NOTE_WRITE, 0x2), IS(NOTE_EXTEND, 0x4), IS(NOTE_ATTRIB, 0x8),
        IS(NOTE_LINK, 0x10), IS(NOTE_RENAME, 0x20), IS(NOTE_REVOKE, 0x40), IS(NOTE_OPEN, 0x80),
        IS(NOTE_CLOSE, 0x100), IS(NOTE_CLOSE_WRITE, 0x200), IS(NOTE_READ, 0x400),
        IS(NOTE_EXIT, 0x80000000), IS(NOTE_FORK, 0x40000000), IS(NOTE_EXEC, 0x20000000),
        IS(NOTE_PCTRLMASK, 0xf0000000), IS(NOTE_PDATAMASK, 0x000fffff), IS(NOTE_TRACK, 0x1),
        IS(NOTE_TRACKERR, 0x2), IS(NOTE_CHILD, 0x4), IS(NOTE_SECONDS, 0x1), IS(NOTE_MSECONDS, 0x2),
        IS(NOTE_USECONDS, 0x4), IS(NOTE_NSECONDS, 0x8), IS(NOTE_ABSTIME, 0x10), IS(NOTE_FFNOP, 0),
        IS(NOTE_FFAND, 0x40000000), IS(NOTE_FFOR, 0x80000000), IS(NOTE_FFCOPY, 0xc0000000),
        IS(NOTE_FFCTRLMASK, 0xc0000000), IS(NOTE_FFLAGSMASK, 0x00ffffff),
        IS(NOTE_TRIGGER, 0x01000000), IS(KQUEUE_CLOEXEC, 0x1),
    };
    // clang-format on

    for (int i = 0; i < COUNT_OF(constants); i++)
        cr_expect_eq(constants[i].actual, constants[i].expected, "%s", constants[i].name);
}
