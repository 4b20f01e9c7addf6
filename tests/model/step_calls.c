/* Steps that call kevent(), and the CALL rules that say what it returns. */
#include "model/steps.h"

enum { MOST_CHANGES = 6, MOST_ROOM = 128, GROUPS = 3 };

struct call {
    int number;
    struct file *queue;
    int room;
    int change_count;
    struct kevent changes[MOST_CHANGES];
    /* The prediction */
    bool is_cut_short;
    int error;
    int entry_count;
    struct kevent entries[MOST_CHANGES];
    /* What came back */
    struct kevent events[MOST_ROOM];
};

static void begin(struct call *call, int number, int room)
{
    struct file *file = file_at((uintptr_t)number);
    bool is_queue = file != NULL && file->kind == QUEUE;

    note("kevent(%d) with room for %d", number, room);
    call->number = number;
    call->queue = is_queue ? file : NULL;
    call->room = room;
    call->change_count = call->entry_count = 0;
    call->is_cut_short = !is_queue;
    call->error = is_queue ? 0 : EBADF;
}

static void add_change(struct call *call, struct kevent change)
{
    note_event("change", &change);
    call->changes[call->change_count++] = change;
    if (call->is_cut_short || change.filter == 0)
        return;
    struct kevent entry = model_change(call->queue, &change);
    if (entry.data == 0 && !(change.flags & EV_RECEIPT))
        return;
    if (call->entry_count < call->room) {
        call->entries[call->entry_count++] = entry;
    } else {
        call->is_cut_short = true;
        call->error = (int)entry.data;
    }
}

/* A long timeout takes the library's blocking path, and is safe when the call should not sleep. */
static const struct timespec *choose_timeout(const struct call *call, bool scans)
{
    static const struct timespec moment = {0, 1000};

    if (!scans || count_due(call->queue, YES) > 0)
        return one_in(2) ? &at_once : one_in(2) ? &patience : NULL;
    return one_in(20) ? &moment : &at_once;
}

/* If the call hangs, this is the event that it missed. */
static void note_timeout(const struct timespec *timeout, const struct file *queue)
{
    note("    timeout %s", timeout == NULL ? "NULL" : timeout == &patience ? "long" : "short");
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == queue && is_due(each) == YES) {
            note_event("counting on", &each->stored);
            return;
        }
    }
}

static int finish(struct call *call)
{
    bool scans = !call->is_cut_short && call->entry_count == 0 && call->room > 0;
    const struct timespec *timeout = choose_timeout(call, scans);
    const struct kevent *changes = call->changes;

    if (one_in(4))
        changes = memcpy(call->events, changes, (size_t)call->change_count * sizeof(*changes));
    if (timeout != &at_once)
        note_timeout(timeout, scans ? call->queue : NULL);
    int count =
        kevent(call->number, changes, call->change_count, call->events, call->room, timeout);
    int error = count < 0 ? errno : 0;

    verify(error == call->error, "got \"%s\" for \"%s\"", strerror(error), strerror(call->error));
    verify(count <= call->room, "got %d entries", count);
    for (int i = 0; i < count; i++)
        note_event("got", &call->events[i]);
    if (scans) {
        model_deliver(call->queue, call->events, count, call->room);
    } else if (error == 0) {
        int expected = call->is_cut_short ? 0 : call->entry_count;

        for (int i = 0; i < count && i < expected; i++)
            verify_same(&call->events[i], &call->entries[i]);
        verify(count == expected, "got %d entries for %d", count, expected);
    }
    return count;
}

static int pick_queue(void)
{
    return one_in(50) ? pick_number() : pick_open(KIND(QUEUE));
}

void step_change(void)
{
    static const int rooms[] = {0, 0, 0, 1, 2, 3, 8, MOST_ROOM};
    struct call call;
    int number = pick_queue();

    begin(&call, number, ONE_OF(rooms));
    for (int left = one_in(2) ? 1 : 1 + below(MOST_CHANGES); left > 0; left--)
        add_change(&call, random_change(call.queue));
    finish(&call);
}

void step_trigger(void)
{
    struct call call;

    begin(&call, pick_queue(), 0);
    add_change(&call, random_trigger());
    finish(&call);
}

void step_wait(void)
{
    static const int rooms[] = {1, 1, 2, 3, 5, MOST_ROOM};
    struct call call;
    int number = pick_queue();

    begin(&call, number, ONE_OF(rooms));
    finish(&call);
}

/* However small the eventlist, everything that is due gets a turn soon. */
void step_take_turns(void)
{
    int number = pick_open(KIND(QUEUE));
    uint64_t start = model.moment;
    struct call call;

    if (number < 0)
        return;
    for (int turns = GROUPS * (count_due(model.files[number], MAYBE) + 1);; turns--) {
        const struct registration *waiting = NULL;

        for (struct registration *each = NULL; next_registration(&each);) {
            if (each->queue == model.files[number] && each->latest < start && is_due(each) == YES)
                waiting = each;
        }
        if (waiting == NULL)
            return;
        if (turns == 0) {
            note_event("about", &waiting->stored);
            disagree("an event starves");
        }
        begin(&call, number, 1);
        finish(&call);
    }
}

/* It is readable while an event is due, and not after a call that found nothing. */
void step_poll(void)
{
    int number = pick_open(KIND(QUEUE));
    struct call call;

    if (number < 0)
        return;
    note("poll(%d)", number);
    if (count_visible(model.files[number]) > 0) {
        verify(is_readable(number), "a kqueue with an event is not readable");
        return;
    }
    begin(&call, number, MOST_ROOM);
    if (finish(&call) > 0 || model.looks_again)
        return;
    /* Without the overrides, one call learns of a close and the next sheds the epoll entry. */
    if (!model.sees_close && is_readable(number)) {
        begin(&call, number, MOST_ROOM);
        finish(&call);
    }
    verify(!is_readable(number), "a kqueue stays readable with nothing to collect");
}
