/*
 * echo-server [port]: sends back whatever it receives, on 127.0.0.1, until SIGINT or SIGTERM.
 *
 * Bytes stay in the socket until they have been sent back, so a connection needs no buffer, and a
 * client that does not read is slowed down by TCP itself.
 */
#include <sys/types.h>

#include <sys/event.h>
#include <sys/socket.h>

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCH = 64, PAUSE_MS = 100 };

static int kq;

static void change(int ident, short filter, unsigned short flags, int data)
{
    struct kevent entry;

    EV_SET(&entry, ident, filter, flags, 0, data, NULL);
    if (kevent(kq, &entry, 1, NULL, 0, NULL) == -1)
        err(1, "kevent");
}

static int listen_on_loopback(const char *port_text)
{
    char *end;
    long port = strtol(port_text, &end, 10);

    if (*end != '\0' || port < 0 || port > UINT16_MAX)
        errx(2, "usage: echo-server [port]");

    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    socklen_t length = sizeof(address);
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

    if (fd == -1 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == -1 ||
        bind(fd, (struct sockaddr *)&address, length) == -1 || listen(fd, SOMAXCONN) == -1 ||
        getsockname(fd, (struct sockaddr *)&address, &length) == -1)
        err(1, "port %ld", port);
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    return fd;
}

static void accept_clients(int listener, int64_t waiting)
{
    for (; waiting > 0; waiting--) {
        int fd = accept(listener, NULL, NULL);

        if (fd != -1) {
            printf("client %d connected\n", fd);
            change(fd, EVFILT_READ, EV_ADD, 0);
        } else if (errno != EAGAIN && errno != ECONNABORTED) {
            /* Probably out of descriptors. The listener stays readable, so pause or we spin. */
            warn("accept");
            change(listener, EVFILT_READ, EV_DISABLE, 0);
            change(listener, EVFILT_TIMER, EV_ADD | EV_ONESHOT, PAUSE_MS);
            return;
        }
    }
}

/* Returns false when the connection is over. */
static bool echo(int fd)
{
    char buffer[65536];
    ssize_t received = recv(fd, buffer, sizeof(buffer), MSG_PEEK | MSG_DONTWAIT);

    if (received <= 0)
        return received == -1 && errno == EAGAIN;

    ssize_t sent = send(fd, buffer, received, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (sent == -1 && errno != EAGAIN)
        return false;
    if (sent < received) {
        /* Stop reading until there is room to write. */
        change(fd, EVFILT_READ, EV_DISABLE, 0);
        change(fd, EVFILT_WRITE, EV_ADD | EV_ONESHOT, 0);
    }
    return sent == -1 || recv(fd, buffer, sent, MSG_DONTWAIT) == sent;
}

static void serve(int listener)
{
    for (;;) {
        struct kevent events[BATCH];
        int count = kevent(kq, NULL, 0, events, BATCH, NULL);

        if (count == -1 && errno != EINTR)
            err(1, "kevent");
        for (int i = 0; i < count; i++) {
            int fd = (int)events[i].ident;

            if (events[i].filter == EVFILT_SIGNAL)
                return;
            if (events[i].filter == EVFILT_WRITE || events[i].filter == EVFILT_TIMER) {
                change(fd, EVFILT_READ, EV_ENABLE, 0);
            } else if (fd == listener) {
                accept_clients(listener, events[i].data);
            } else if (!echo(fd)) {
                printf("client %d left\n", fd);
                close(fd); /* which also deletes its registrations */
            }
        }
    }
}

int main(int argc, char *argv[])
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    kq = kqueue();
    if (kq == -1)
        err(1, "kqueue");

    /* A kqueue counts a signal even when it is ignored. */
    change(SIGINT, EVFILT_SIGNAL, EV_ADD, 0);
    change(SIGTERM, EVFILT_SIGNAL, EV_ADD, 0);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);

    int listener = listen_on_loopback(argc > 1 ? argv[1] : "0");

    change(listener, EVFILT_READ, EV_ADD, 0);
    serve(listener);
    puts("stopped by a signal");
    close(listener);
    close(kq);
    return 0;
}
