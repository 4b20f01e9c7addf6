/*
 * The calls that move a file's offset, which can make EVFILT_READ true. Linux reports none of them,
 * and to ask every file at each kevent() would cost more with each idle one.
 */
#include "fd/slot.h"
#include "hook/hook.h"

#include <unistd.h>

static void after_seek(int fd)
{
    struct slot *slot = skq_slot_in_use(fd);

    if (UNLIKELY(slot != NULL))
        skq_slot_notify(slot);
}

/* `only_asks` is a call that tells the offset and leaves it. */
static int64_t finish_seek(int64_t result, int fd, bool only_asks)
{
    if (result != -1 && !only_asks)
        after_seek(fd);
    return result;
}

/* A stream in memory has no descriptor, and fileno() says so in errno. */
static int finish_stream_seek(int result, FILE *stream)
{
    int saved_errno = errno;

    if (result == 0)
        after_seek(fileno(stream));
    errno = saved_errno;
    return result;
}

static plain_off_t hook_lseek(int fd, plain_off_t offset, int whence)
{
    return (plain_off_t)finish_seek(libc()->lseek(fd, offset, whence), fd,
                                    offset == 0 && whence == SEEK_CUR);
}
OVERRIDE(lseek, hook_lseek);

static int hook_fseek(FILE *stream, long offset, int whence)
{
    return finish_stream_seek(libc()->fseek(stream, offset, whence), stream);
}
OVERRIDE(fseek, hook_fseek);

static int hook_fseeko(FILE *stream, plain_off_t offset, int whence)
{
    return finish_stream_seek(libc()->fseeko(stream, offset, whence), stream);
}
OVERRIDE(fseeko, hook_fseeko);

static int hook_fsetpos(FILE *stream, const void *position)
{
    return finish_stream_seek(libc()->fsetpos(stream, position), stream);
}
OVERRIDE(fsetpos, hook_fsetpos);

static void hook_rewind(FILE *stream)
{
    libc()->rewind(stream);
    finish_stream_seek(0, stream);
}
OVERRIDE(rewind, hook_rewind);

#ifdef __GLIBC__
static int64_t hook_lseek64(int fd, int64_t offset, int whence)
{
    return finish_seek(libc()->lseek64(fd, offset, whence), fd, offset == 0 && whence == SEEK_CUR);
}
OVERRIDE(lseek64, hook_lseek64);

static int hook_fseeko64(FILE *stream, int64_t offset, int whence)
{
    return finish_stream_seek(libc()->fseeko64(stream, offset, whence), stream);
}
OVERRIDE(fseeko64, hook_fseeko64);

static int hook_fsetpos64(FILE *stream, const void *position)
{
    return finish_stream_seek(libc()->fsetpos64(stream, position), stream);
}
OVERRIDE(fsetpos64, hook_fsetpos64);
#endif
