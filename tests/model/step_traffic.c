/* Steps that move bytes through pipes, sockets and files. */
#include "model/steps.h"

#include <inttypes.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

static char bytes[1 << 16];

static void measure(int number, struct file *file)
{
    struct pollfd entry = {.fd = number, .events = POLLOUT};
    int capacity;
    int used = (int)file->peer->unread;

    if (file->kind == SOCKET) {
        socklen_t size = sizeof(capacity);
        verify_call(getsockopt(number, SOL_SOCKET, SO_SNDBUF, &capacity, &size));
        verify_call(ioctl(number, SIOCOUTQ, &used));
    } else {
        verify_call(capacity = fcntl(number, F_GETPIPE_SZ));
    }
    verify_call(poll(&entry, 1, 0));
    file->writable = entry.revents & POLLOUT;
    file->space = capacity > used ? capacity - used : 0;
}

/* Measures these files, or every one if `first` is NULL. */
static void measure_pair(const struct file *first)
{
    for (int number = 0; number < MOST_NUMBERS; number++) {
        struct file *file = model.files[number];

        if (file != NULL && (file->kind == SOCKET || file->kind == PIPE_WRITER) &&
            (first == NULL || file == first || file == first->peer))
            measure(number, file);
    }
}

void measure_space(void)
{
    measure_pair(NULL);
}

/* Mostly a few bytes, to land on either side of a NOTE_LOWAT. */
static size_t random_length(void)
{
    return (size_t)(one_in(4) ? 1 + below(12000) : 1 + below(6));
}

void step_write(void)
{
    int number = pick_open(KIND(PIPE_WRITER) | KIND(SOCKET));

    if (number < 0)
        return;
    struct file *file = model.files[number];
    ssize_t count = write(number, bytes, random_length());
    int error = errno;

    note("write(%d) = %zd", number, count);
    verify(file->sending_ended ? count < 0 && error == EPIPE : count > 0 || error == EAGAIN,
           "the write should %s", file->sending_ended ? "fail" : "work");
    if (!file->sending_ended)
        model_send(file, count > 0 ? count : 0);
    measure_pair(file);
}

void step_read(void)
{
    int number = pick_open(KIND(PIPE_READER) | KIND(SOCKET) | KIND(REGULAR));

    if (number < 0)
        return;
    struct file *file = model.files[number];
    int64_t wanted = (int64_t)(one_in(2) ? sizeof(bytes) : random_length());
    int64_t there = file->kind == REGULAR ? file->size - file->offset : file->unread;
    ssize_t count = read(number, bytes, (size_t)wanted);

    note("read(%d) = %zd", number, count);
    verify(there > 0 ? count == (there < wanted ? there : wanted) : count <= 0,
           "there were %" PRId64 " bytes to read", there);
    if (file->kind == REGULAR) {
        model_read_file(file, count);
    } else if (count > 0) {
        model_receive(file, count);
        measure_pair(file);
    }
}

void step_shutdown(void)
{
    static const int ways[] = {SHUT_RD, SHUT_WR, SHUT_WR, SHUT_RDWR};
    int number = pick_open(KIND(SOCKET));
    int how = ONE_OF(ways);

    if (number < 0)
        return;
    note("shutdown(%d, %s)", number, how == SHUT_RD ? "RD" : how == SHUT_WR ? "WR" : "RDWR");
    verify_call(shutdown(number, how));
    model_shutdown(model.files[number], how != SHUT_WR, how != SHUT_RD);
    measure_pair(model.files[number]);
}

void step_resize(void)
{
    int number = pick_open(KIND(REGULAR));

    if (number < 0)
        return;
    struct file *file = model.files[number];
    bool truncates = one_in(3);
    int64_t size = truncates ? below(4) : file->size + 1 + below(3);

    note("%s(%d) to size %" PRId64, truncates ? "truncate" : "append", number, size);
    verify_call(truncates ? ftruncate(number, size)
                          : pwrite(number, bytes, (size_t)(size - file->size), file->size));
    model_resize(file, size);
}

void step_seek(void)
{
    int number = pick_open(KIND(REGULAR));

    if (number < 0)
        return;
    struct file *file = model.files[number];

    model_seek(number, one_in(2) ? file->size : below(6));
    note("lseek(%d, %" PRId64 ")", number, file->offset);
    verify_call(lseek(number, file->offset, SEEK_SET));
}
