/* A file on FUSE, which epoll accepts and calls ready for ever, and whose server can change it. */
#include "support/namespaces.h"

#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/uio.h>

SUITE(fuse);

#if __has_include(<linux/fuse.h>)
#include <linux/fuse.h>

static bool answers_statfs;

/* The root of the file system is the one file. Its size is that of `backing`, and is not cached. */
_Noreturn static void serve(int device, int backing)
{
    static union {
        struct fuse_in_header header;
        char bytes[FUSE_MIN_READ_BUFFER];
    } request;

    while (read(device, &request, sizeof(request)) > 0) {
        struct fuse_init_out init = {.major = FUSE_KERNEL_VERSION, .minor = 31, .max_write = 4096};
        struct fuse_attr_out attributes = {.attr = {.ino = 1, .mode = S_IFREG | 0600, .nlink = 1}};
        struct fuse_open_out opened = {0};
        struct fuse_statfs_out space = {0};
        struct fuse_out_header header = {.unique = request.header.unique};
        struct iovec reply[2] = {{&header, sizeof(header)}};

        attributes.attr.size = (uint64_t)lseek(backing, 0, SEEK_END);
        if (request.header.opcode == FUSE_INIT)
            reply[1] = (struct iovec){&init, sizeof(init)};
        else if (request.header.opcode == FUSE_GETATTR)
            reply[1] = (struct iovec){&attributes, sizeof(attributes)};
        else if (request.header.opcode == FUSE_OPEN)
            reply[1] = (struct iovec){&opened, sizeof(opened)};
        else if (request.header.opcode == FUSE_STATFS && answers_statfs)
            reply[1] = (struct iovec){&space, sizeof(space)};
        else
            header.error = -ENOSYS;
        header.len = (uint32_t)(sizeof(header) + reply[1].iov_len);
        if (writev(device, reply, 2) < 0 && errno != ENOENT)
            break;
    }
    _exit(0);
}

static void watch_a_served_file(void)
{
    struct kevent event;
    char options[80];

    enter_namespaces(0);
    int backing = open("served", O_RDWR | O_CREAT, 0600);
    int device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof(options), "fd=%d,rootmode=100000,user_id=0,group_id=0", device);
    if (mount("none", "served", "fuse", MS_NOSUID | MS_NODEV, options) < 0)
        _exit(NOT_PERMITTED);
    pid_t server = fork();
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve(device, backing);
    }
    require(server > 0 && close(device) == 0);

    for (int flags = 0; flags <= EV_CLEAR; flags += EV_CLEAR) {
        int fd = open("served", O_RDONLY);

        require(lseek(fd, 0, SEEK_END) >= 0);
        require(try_change(fd, EVFILT_READ, EV_ADD | flags, 0, 0) == 0 && is_quiet());
        require(write(backing, "abc", 3) == 3);
        require(kevent(kq, NULL, 0, &event, 1, &patience) == 1);
        require(event.data == 3 && event.flags == flags && is_quiet() == (flags != 0));
        require(lseek(fd, 0, SEEK_END) >= 0 && is_quiet());
        require(try_change(fd, EVFILT_READ, EV_DELETE, 0, 0) == 0);
        require(write(backing, "d", 1) == 1 && is_quiet());

        require(try_change(fd, EVFILT_WRITE, EV_ADD | EV_ONESHOT | flags, 0, 0) == 0);
        require(has_event(EVFILT_WRITE, EV_ONESHOT | flags, 0, &at_once) && is_quiet());
    }
    require(kill(server, SIGKILL) == 0 && waitpid(server, NULL, 0) == server);
}

Test(fuse, read_is_quiet_at_the_end_and_fires_when_the_server_grows_the_file)
{
    answers_statfs = true;
    run_if_permitted(watch_a_served_file);
}

Test(fuse, the_server_need_not_answer_statfs)
{
    run_if_permitted(watch_a_served_file);
}
#endif
