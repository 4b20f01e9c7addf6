/* The calls that close a descriptor inside libc, where the close() override does not reach. */
#include "fd/closing.h"
#include "hook/hook.h"

/* A stream in memory has no descriptor, and fileno() says so in errno. */
static int prepare(FILE *stream)
{
    int saved_errno = errno;
    int fd = stream == NULL ? -1 : fileno(stream);

    errno = saved_errno;
    skq_before_close(fd);
    return fd;
}

static int close_stream(int (*next)(FILE *), FILE *stream)
{
    int fd = prepare(stream);
    int result = next(stream);

    skq_after_close(fd);
    return result;
}

static int hook_fclose(FILE *stream)
{
    return close_stream(libc()->fclose, stream);
}
OVERRIDE(fclose, hook_fclose);

static int hook_pclose(FILE *stream)
{
    return close_stream(libc()->pclose, stream);
}
OVERRIDE(pclose, hook_pclose);

static int hook_endmntent(FILE *stream)
{
    return close_stream(libc()->endmntent, stream);
}
OVERRIDE(endmntent, hook_endmntent);

/* Whether it succeeds or fails, the old file is closed. */
static FILE *reopen(FILE *(*next)(const char *, const char *, FILE *), const char *path,
                    const char *mode, FILE *stream)
{
    int fd = prepare(stream);
    FILE *result = next(path, mode, stream);

    skq_after_close(fd);
    return result;
}

static FILE *hook_freopen(const char *path, const char *mode, FILE *stream)
{
    return reopen(libc()->freopen, path, mode, stream);
}
OVERRIDE(freopen, hook_freopen);

#ifdef __GLIBC__
static FILE *hook_freopen64(const char *path, const char *mode, FILE *stream)
{
    return reopen(libc()->freopen64, path, mode, stream);
}
OVERRIDE(freopen64, hook_freopen64);
#endif

static int hook_closedir(DIR *directory)
{
    int fd = directory == NULL ? -1 : dirfd(directory);

    skq_before_close(fd);
    int result = libc()->closedir(directory);
    skq_after_close(fd);
    return result;
}
OVERRIDE(closedir, hook_closedir);
