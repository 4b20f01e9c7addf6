/* The descriptor table, and which registrations each operation on a file signals. */
#include "model/model.h"

#include "model/journal.h"

#include <stdlib.h>

struct model model;

void model_reset(bool sees_close)
{
    while (model.newest != NULL) {
        struct file *file = model.newest;
        model.newest = file->older;
        free(file);
    }
    model = (struct model){.sees_close = sees_close};
}

struct file *file_at(uintptr_t number)
{
    return number < MOST_NUMBERS ? model.files[number] : NULL;
}

struct file *model_open(int number, enum kind kind)
{
    struct file *file = calloc(1, sizeof(*file));

    verify(file != NULL, "out of memory");
    file->kind = kind;
    file->older = model.newest;
    model.newest = file;
    model_dup(file, number);
    return file;
}

void model_dup(struct file *file, int number)
{
    verify(number >= 0 && number < MOST_NUMBERS, "got descriptor %d", number);
    file->references++;
    if (model.files[number] != NULL)
        model_close(number);
    model.files[number] = file;
    file->had_number[number] = true;
}

static void signal_filter(const struct file *file, int filter, enum certainty signalled)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->file == file && each->stored.filter == filter)
            activate(each, signalled);
    }
}

/* A source may signal both directions when its state changes, and must signal the end. */
static void end_directions(struct file *file, bool receiving, bool sending)
{
    bool ends_receiving = receiving && !file->receiving_ended;
    bool was_over = file->receiving_ended && file->sending_ended;

    file->receiving_ended |= receiving;
    file->sending_ended |= sending;
    bool is_over = file->receiving_ended && file->sending_ended;
    signal_filter(file, EVFILT_READ, ends_receiving ? YES : MAYBE);
    signal_filter(file, EVFILT_WRITE, is_over && !was_over ? YES : MAYBE);
}

void model_close(int number)
{
    struct file *file = model.files[number];

    for (int i = model.registration_count - 1; i >= 0; i--) {
        struct registration *each = &model.registrations[i];
        if (each->file != NULL && each->stored.ident == (uintptr_t)number) {
            each->queue->is_shuffled |= !model.sees_close;
            remove_registration(each);
        }
    }
    model.files[number] = NULL;
    model_release(file);
}

void model_release(struct file *file)
{
    if (--file->references > 0)
        return;
    for (int i = model.registration_count - 1; i >= 0; i--) {
        if (model.registrations[i].queue == file)
            remove_registration(&model.registrations[i]);
    }
    if (file->peer != NULL)
        end_directions(file->peer, true, true);
}

/* Each read and write of a pipe is an edge. */
static void signal_pipe(const struct file *file, int filter)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->file == file && each->stored.filter == filter && has_added_edges(each))
            activate(each, YES);
    }
}

void model_send(struct file *file, int64_t count)
{
    file->peer->unread += count;
    /* Linux signals a pipe's reader even for a write that found no room. */
    if (count > 0 || file->kind == PIPE_WRITER)
        signal_filter(file->peer, EVFILT_READ, count > 0 ? YES : MAYBE);
    if (count > 0 && file->kind == PIPE_WRITER)
        signal_pipe(file, EVFILT_WRITE);
}

void model_receive(struct file *file, int64_t count)
{
    file->unread -= count;
    /* Linux forgets an arrival once it has been read, which shows under a NOTE_LOWAT of 0. */
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->file == file && each->stored.filter == EVFILT_READ && each->queued == YES &&
            file->unread == 0 && !file->receiving_ended && !each->forced)
            each->queued = MAYBE;
    }
    if (file->kind == PIPE_READER) {
        signal_pipe(file, EVFILT_READ);
        signal_pipe(file->peer, EVFILT_WRITE);
    }
    /* Whether a read frees any of the sender's buffer is Linux's affair. */
    if (file->kind == SOCKET)
        signal_filter(file->peer, EVFILT_WRITE, MAYBE);
}

void model_shutdown(struct file *file, bool receiving, bool sending)
{
    file->was_shut |= sending && !receiving && !file->writable;
    end_directions(file, receiving, sending);
    end_directions(file->peer, sending, receiving);
}

/* Any operation on a file may evaluate its registrations. */
void model_resize(struct file *file, int64_t size)
{
    bool differs = size != file->size;

    file->size = size;
    signal_filter(file, EVFILT_READ, differs ? YES : MAYBE);
    signal_filter(file, EVFILT_WRITE, MAYBE);
}

void model_read_file(struct file *file, int64_t count)
{
    file->offset += count;
    model_resize(file, file->size);
    signal_filter(file, EVFILT_READ, count > 0 ? YES : MAYBE);
}

/* Without the override, or through another number, a later call may be the one to find it. */
void model_seek(int number, int64_t offset)
{
    model.files[number]->offset = offset;
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->file == model.files[number] && each->stored.filter == EVFILT_READ)
            activate(each,
                     model.sees_close && each->stored.ident == (uintptr_t)number ? YES : MAYBE);
    }
}

void model_raise(int number)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->stored.filter == EVFILT_SIGNAL && each->stored.ident == (uintptr_t)number) {
            each->count++;
            activate(each, YES);
        }
    }
}
