#include "support/support.h"

#include <netinet/tcp.h>
#include <sys/un.h>
#include <termios.h>

enum { FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

struct pair pipe_pair(void)
{
    int ends[2];
    must(pipe2(ends, O_NONBLOCK | O_CLOEXEC));
    return (struct pair){ends[0], ends[1]};
}

struct pair unix_pair(void)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | FLAGS, 0, ends));
    return (struct pair){ends[0], ends[1]};
}

int bound_socket(int type, struct sockaddr_in *address)
{
    int fd = must(socket(AF_INET, type | FLAGS, 0));
    socklen_t size = sizeof(*address);

    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    must(bind(fd, (struct sockaddr *)address, size));
    must(getsockname(fd, (struct sockaddr *)address, &size));
    return fd;
}

int tcp_listener(struct sockaddr_in *address)
{
    int fd = bound_socket(SOCK_STREAM, address);
    must(listen(fd, 128));
    return fd;
}

int connecting_socket(int type, const struct sockaddr_in *address)
{
    int fd = must(socket(AF_INET, type | FLAGS, 0));
    int result = connect(fd, (const struct sockaddr *)address, sizeof(*address));

    cr_assert(result == 0 || errno == EINPROGRESS, "connect: %s", strerror(errno));
    return fd;
}

int refused_socket(void)
{
    struct sockaddr_in address;
    int deaf = bound_socket(SOCK_STREAM, &address);
    int fd = connecting_socket(SOCK_STREAM, &address);

    await_poll(fd, POLLERR);
    close(deaf);
    return fd;
}

struct pair tcp_pair(void)
{
    struct sockaddr_in address;
    int listener = tcp_listener(&address);
    int client = connecting_socket(SOCK_STREAM, &address);

    await_poll(listener, POLLIN);
    int server = must(accept4(listener, NULL, NULL, FLAGS));
    await_poll(client, POLLOUT);
    close(listener);
    return (struct pair){server, client};
}

static struct sockaddr_un unix_address(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    return address;
}

int unix_listener(const char *path)
{
    struct sockaddr_un address = unix_address(path);
    int fd = must(socket(AF_UNIX, SOCK_STREAM | FLAGS, 0));

    must(bind(fd, (struct sockaddr *)&address, sizeof(address)));
    must(listen(fd, 128));
    return fd;
}

void connect_unix(int fd, const char *path)
{
    struct sockaddr_un address = unix_address(path);
    must(connect(fd, (struct sockaddr *)&address, sizeof(address)));
}

struct pair terminal_pair(void)
{
    int master = must(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
    struct termios mode;

    must(unlockpt(master));
    int slave = must(open(ptsname(master), O_RDWR | O_NOCTTY | O_NONBLOCK));
    must(tcgetattr(slave, &mode));
    mode.c_lflag &= ~(tcflag_t)ECHO;
    must(tcsetattr(slave, TCSANOW, &mode));
    return (struct pair){slave, master};
}

void reset(int fd)
{
    const struct linger abort = {.l_onoff = 1, .l_linger = 0};

    must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &abort, sizeof(abort)));
    must(close(fd));
}

bool has_whole_tcp_info(void)
{
    struct tcp_info info;
    socklen_t size = sizeof(info);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));

    must(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size));
    close(fd);
    return size > sizeof(int);
}

int pending_error(int fd)
{
    int error;
    socklen_t size = sizeof(error);

    must(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size));
    return error;
}

int make_file(const char *path, size_t size)
{
    int fd = must(open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));

    put(fd, size);
    must(lseek(fd, 0, SEEK_SET));
    return fd;
}

static const char bytes[1 << 16];

void await_next_tick(void)
{
    struct timespec start;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &start);
    do {
        sleep_until(uptime() + MS);
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
    } while (now.tv_sec == start.tv_sec ? now.tv_nsec <= start.tv_nsec : now.tv_sec < start.tv_sec);
}

void put(int fd, size_t count)
{
    cr_assert_eq(write(fd, bytes, count), (ssize_t)count);
}

void take(int fd, size_t count)
{
    char buffer[4096];
    cr_assert_eq(read(fd, buffer, count), (ssize_t)count);
}

size_t fill(int fd)
{
    size_t total = 0;

    for (ssize_t count; (count = write(fd, bytes, sizeof(bytes))) > 0;)
        total += (size_t)count;
    cr_assert_eq(errno, EAGAIN);
    return total;
}

size_t drain(int fd)
{
    char buffer[1 << 14];
    size_t total = 0;

    for (ssize_t count; (count = read(fd, buffer, sizeof(buffer))) > 0;)
        total += (size_t)count;
    return total;
}
