#include "support/support.h"

SUITE(user);

#define expect_user(flags, fflags, data) expect_event(1, EVFILT_USER, flags, fflags, data)

Test(user, note_trigger_on_the_first_add_triggers)
{
    add(2, EVFILT_USER, 0);
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    expect_user(0, 0, 0);
}

Test(user, any_modification_can_trigger_and_triggers_merge)
{
    const int flags[] = {0, EV_ENABLE, EV_ADD};

    expect_failure(try_change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0), ENOENT);
    add(1, EVFILT_USER, EV_CLEAR);
    for (int i = 0; i < COUNT_OF(flags); i++) {
        change(1, EVFILT_USER, flags[i], NOTE_TRIGGER, 0);
        change(1, EVFILT_USER, flags[i], NOTE_TRIGGER, 0);
        expect_user(EV_CLEAR, 0, 0);
        expect_quiet();
    }
}

Test(user, add_and_trigger_in_one_call_take_udata_from_the_trigger)
{
    struct kevent list[] = {make_change(1, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0),
                            make_change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0)};

    list[1].udata = list;
    cr_assert_eq(kevent(kq, list, 2, list, 1, NULL), 1);
    cr_assert_eq(list[0].udata, list);
}

Test(user, only_clear_resets_the_trigger)
{
    add(1, EVFILT_USER, EV_DISPATCH);
    trigger(1);
    for (int i = 0; i < 3; i++) {
        expect_user(EV_DISPATCH, 0, 0);
        expect_quiet();
        change(1, EVFILT_USER, EV_ENABLE, 0, 0);
    }
}

Test(user, the_first_add_keeps_its_low_24_bits_whatever_the_operation)
{
    const unsigned int operations[] = {NOTE_FFNOP, NOTE_FFAND, NOTE_FFOR, NOTE_FFCOPY};

    for (int i = 0; i < COUNT_OF(operations); i++) {
        change(1, EVFILT_USER, EV_ADD | EV_ONESHOT, operations[i] | 0x3e800003, 0);
        trigger(1);
        expect_user(EV_ONESHOT, 0x800003, 0);
    }
}

Test(user, each_operation_combines_with_the_stored_bits)
{
    const unsigned int steps[][2] = {{NOTE_FFCOPY | 0x3, 0x3},
                                     {NOTE_FFOR | 0x4, 0x7},
                                     {NOTE_FFAND | 0x6, 0x6},
                                     {NOTE_FFNOP | 0x1, 0x6},
                                     {NOTE_FFCOPY | 0x3effffff, NOTE_FFLAGSMASK}};

    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        change(1, EVFILT_USER, 0, steps[i][0], 0);
        expect_user(0, steps[i][1], 0);
    }
}

Test(user, data_is_the_latest_changes_and_clear_keeps_the_bits)
{
    add(1, EVFILT_USER, EV_CLEAR);
    change(1, EVFILT_USER, 0, NOTE_TRIGGER | NOTE_FFOR | 0x1, 42);
    expect_user(EV_CLEAR, 0x1, 42);
    change(1, EVFILT_USER, 0, NOTE_TRIGGER | NOTE_FFOR | 0x2, 43);
    change(1, EVFILT_USER, EV_ENABLE, 0, 0);
    expect_user(EV_CLEAR, 0x3, 0);
}

Test(user, clear_in_a_modification_takes_a_trigger_back_but_not_its_own)
{
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    change(1, EVFILT_USER, EV_CLEAR, 0, 0);
    cr_assert_not(is_readable(kq));
    expect_quiet();
    change(1, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 0);
    expect_user(0, 0, 0);
}

Test(user, oneshot_reports_the_stored_values)
{
    add(1, EVFILT_USER, EV_ONESHOT);
    change(1, EVFILT_USER, 0, NOTE_TRIGGER | NOTE_FFCOPY | 0x5, 6);
    expect_user(EV_ONESHOT, 0x5, 6);
}

Test(user, a_trigger_while_disabled_is_kept)
{
    add(1, EVFILT_USER, EV_CLEAR | EV_DISABLE);
    trigger(1);
    cr_assert_not(is_readable(kq));
    change(1, EVFILT_USER, EV_ENABLE, 0, 0);
    expect_user(EV_CLEAR, 0, 0);
}

Test(user, many_take_no_descriptor_whatever_their_idents)
{
    enum { COUNT = 5000 };
    static struct kevent events[COUNT + 1];
    const int shift = (int)sizeof(uintptr_t) * 8 - 13;
    int before = count_descriptors();

    for (uintptr_t i = 0; i < COUNT; i++)
        change(i << shift, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
    cr_assert_eq(count_descriptors(), before);
    cr_assert_eq(collect(kq, events, COUNT + 1), COUNT);
    for (uintptr_t i = 0; i < COUNT; i++)
        cr_assert_eq(events[i].ident, i << shift);
}

static volatile sig_atomic_t is_due;
static volatile sig_atomic_t failures;

static void trigger_from_handler(int number)
{
    (void)number;
    if (!is_due)
        return;
    is_due = false;
    failures += submit(kq, make_change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0)) != 0;
}

Test(user, a_signal_handler_can_trigger_while_it_interrupts_kevent)
{
    struct kevent event;

    add(1, EVFILT_USER, EV_CLEAR);
    start_interrupting(trigger_from_handler, 50);
    for (int round = 0; round < 500; round++) {
        int count = 0;
        is_due = true;
        while (is_due)
            count += collect(kq, &event, 1);
        count += collect(kq, &event, 1);
        cr_assert(count == 1 && failures == 0, "round %d gave %d events", round, count);
    }
    stop_interrupting();
}
