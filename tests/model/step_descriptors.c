/* Steps that open, copy and close descriptors. */
#include "model/steps.h"

/* A slot keeps its number after the close, so that later steps can misuse it. */
static struct slot {
    int number;
    bool is_open;
} slots[MOST_SLOTS];
static int slot_count;

void descriptors_start(int count)
{
    slot_count = count;
    for (int i = 0; i < count; i++)
        slots[i] = (struct slot){.number = -1};
}

static void close_slot(struct slot *slot)
{
    note("close(%d)", slot->number);
    verify_call(close(slot->number));
    model_close(slot->number);
    slot->is_open = false;
}

void descriptors_finish(void)
{
    for (int i = 0; i < slot_count; i++) {
        if (slots[i].is_open)
            close_slot(&slots[i]);
    }
}

int pick_open(unsigned int kinds)
{
    int numbers[MOST_SLOTS];
    int count = 0;

    for (int i = 0; i < slot_count; i++) {
        if (slots[i].is_open && (kinds & KIND(model.files[slots[i].number]->kind)))
            numbers[count++] = slots[i].number;
    }
    return count > 0 ? numbers[below(count)] : -1;
}

int pick_number(void)
{
    return slots[below(slot_count)].number;
}

static bool has_free_slots(int wanted)
{
    for (int i = 0; i < slot_count; i++)
        wanted -= !slots[i].is_open;
    return wanted <= 0;
}

static void occupy_slot(int number)
{
    struct slot *slot = slots;

    while (slot->is_open)
        slot++;
    *slot = (struct slot){.number = number, .is_open = true};
}

static struct file *adopt(int number, enum kind kind)
{
    occupy_slot(number);
    return model_open(number, kind);
}

static void adopt_pair(const int ends[2], enum kind first_kind, enum kind second_kind)
{
    struct file *first = adopt(ends[0], first_kind);

    first->peer = adopt(ends[1], second_kind);
    first->peer->peer = first;
    measure_space();
}

static int count_queues(void)
{
    int count = 0;

    for (const struct file *file = model.newest; file != NULL; file = file->older)
        count += file->kind == QUEUE && file->references > 0;
    return count;
}

void step_open_queue(void)
{
    if (!has_free_slots(1) || count_queues() >= MOST_QUEUES || count_queues() > slot_count / 4)
        return;
    int number = kqueue();
    note("kqueue() = %d", number);
    adopt(number, QUEUE);
}

/* Pipes and sockets get small buffers, so that they are often full. */
void step_open_pipe(void)
{
    int ends[2];

    if (!has_free_slots(2))
        return;
    verify_call(pipe2(ends, O_NONBLOCK));
    verify_call(fcntl(ends[1], F_SETPIPE_SZ, 8192));
    note("pipe() = %d, %d", ends[0], ends[1]);
    adopt_pair(ends, PIPE_READER, PIPE_WRITER);
}

void step_open_sockets(void)
{
    const int size = 4096;
    int ends[2];

    if (!has_free_slots(2))
        return;
    verify_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    for (int i = 0; i < 2; i++)
        verify_call(setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
    note("socketpair() = %d, %d", ends[0], ends[1]);
    adopt_pair(ends, SOCKET, SOCKET);
}

void step_open_file(void)
{
    if (!has_free_slots(1))
        return;
    int number = open("file", O_RDWR | O_CREAT | O_EXCL, 0600);
    note("open(a new file) = %d", number);
    verify_call(unlink("file"));
    adopt(number, REGULAR);
}

void step_close(void)
{
    struct slot *slot = &slots[below(slot_count)];

    if (slot->is_open) {
        /* A kqueue has to live a while to become interesting. */
        if (model.files[slot->number]->kind != QUEUE || one_in(3))
            close_slot(slot);
        measure_space();
    } else if (model.sees_close && file_at((uintptr_t)slot->number) == NULL) {
        note("close(%d), which is not open", slot->number);
        verify(close(slot->number) == -1 && errno == EBADF, "that did not give EBADF");
    }
}

/* Without the overrides, a file that comes back under an old number keeps its registrations. */
static bool would_go_unseen(const struct file *file, int number)
{
    return !model.sees_close && file->had_number[number];
}

void step_dup(void)
{
    int original = pick_open(one_in(4) ? KIND(QUEUE) : ANY_KIND);
    int least = 0;

    if (original < 0 || !has_free_slots(1) || model.files[original]->references >= MOST_REFERENCES)
        return;
    struct file *file = model.files[original];
    for (int number = 0; number < MOST_NUMBERS; number++) {
        if (model.files[number] == NULL && would_go_unseen(file, number))
            least = number + 1;
    }
    int copy = one_in(2) && least == 0 ? dup(original) : fcntl(original, F_DUPFD, least);
    note("dup(%d) = %d", original, copy);
    model_dup(file, copy);
    occupy_slot(copy);
}

/* A closed number may have become a private descriptor, which only the overrides can protect. */
void step_dup2(void)
{
    int original = pick_open(ANY_KIND);
    int target = model.sees_close ? pick_number() : pick_open(ANY_KIND);

    if (original < 0 || target < 0 || model.files[original]->references >= MOST_REFERENCES)
        return;
    struct file *file = model.files[original];
    bool was_open = model.files[target] != NULL;
    if ((original != target && would_go_unseen(file, target)) || (!was_open && !has_free_slots(1)))
        return;
    note("dup2(%d, %d)", original, target);
    verify_call(one_in(2) && original != target ? dup3(original, target, O_CLOEXEC)
                                                : dup2(original, target));
    if (original != target)
        model_dup(file, target);
    if (!was_open)
        occupy_slot(target);
    measure_space();
}
