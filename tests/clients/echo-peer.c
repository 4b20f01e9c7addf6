/* echo-peer port stall|reset|crowd: the awkward clients of an echo server. It uses no kqueue. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* PERIOD is prime, so that a lost or repeated buffer shows. */
enum { PERIOD = 251, CHUNK = 65536, CROWD = 64, FLOOD_LIMIT = 1 << 28, QUIET_MS = 200 };

static unsigned char pattern[PERIOD + CHUNK];
static uint16_t port;

static int dial(void)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        err(1, "connect");
    return fd;
}

/* Ends our side, and expects all that was sent and then the server's end. */
static void expect_echo(int fd, size_t sent)
{
    unsigned char buffer[CHUNK];
    size_t received = 0;
    ssize_t length;

    shutdown(fd, SHUT_WR);
    while ((length = read(fd, buffer, sizeof(buffer))) > 0) {
        if (memcmp(buffer, pattern + received % PERIOD, length) != 0)
            errx(1, "wrong bytes after %zu", received);
        received += length;
    }
    if (length < 0)
        err(1, "read");
    if (received != sent)
        errx(1, "sent %zu bytes and got %zu", sent, received);
    close(fd);
}

static void greet(int fd)
{
    if (write(fd, pattern, PERIOD) != PERIOD)
        err(1, "write");
    expect_echo(fd, PERIOD);
}

/* Writes without reading until the server stops taking bytes, which only silence can show. */
static size_t flood(int fd)
{
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    size_t sent = 0;

    while (poll(&room, 1, QUIET_MS) > 0) {
        ssize_t length = send(fd, pattern + sent % PERIOD, CHUNK, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (length < 0 && errno != EAGAIN)
            err(1, "send");
        if (length > 0)
            sent += length;
        if (sent > FLOOD_LIMIT)
            errx(1, "the server never pushed back");
    }
    return sent;
}

static void stall(void)
{
    int fd = dial();
    size_t sent = flood(fd);

    greet(dial());
    expect_echo(fd, sent);
}

/* Closing with bytes unread sends a reset. */
static void reset(void)
{
    int fd = dial();

    flood(fd);
    close(fd);
    greet(dial());
}

static void crowd(void)
{
    int fds[CROWD];

    for (int i = 0; i < CROWD; i++)
        fds[i] = dial();
    while (getchar() != EOF)
        continue;
    for (int i = 0; i < CROWD; i++)
        greet(fds[i]);
}

int main(int argc, char *argv[])
{
    if (argc != 3)
        errx(2, "usage: echo-peer port stall|reset|crowd");
    alarm(60);
    port = (uint16_t)strtoul(argv[1], NULL, 10);
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = i % PERIOD;

    if (strcmp(argv[2], "stall") == 0)
        stall();
    else if (strcmp(argv[2], "reset") == 0)
        reset();
    else if (strcmp(argv[2], "crowd") == 0)
        crowd();
    else
        errx(2, "no such client: %s", argv[2]);
    return 0;
}
