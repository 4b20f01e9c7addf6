/*
 * echo-client port message: sends the message to 127.0.0.1 and prints the reply.
 *
 * It shows a connect() that does not block, and waiting with a time limit.
 */
#include <sys/types.h>

#include <sys/event.h>
#include <sys/socket.h>

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Registers and waits in one call. */
static void wait_for(int kq, int fd, short filter)
{
    const struct timespec limit = {.tv_sec = 30};
    struct kevent event;

    EV_SET(&event, fd, filter, EV_ADD | EV_ONESHOT, 0, 0, NULL);
    int count = kevent(kq, &event, 1, &event, 1, &limit);

    if (count == -1)
        err(1, "kevent");
    if (count == 0)
        errx(1, "timed out");
    if (event.flags & EV_ERROR)
        errx(1, "kevent: %s", strerror((int)event.data));
    if ((event.flags & EV_EOF) && event.fflags != 0)
        errx(1, "%s", strerror((int)event.fflags));
}

int main(int argc, char *argv[])
{
    char *end = NULL;
    long port = argc == 3 ? strtol(argv[1], &end, 10) : 0;

    if (port <= 0 || port > UINT16_MAX || *end != '\0')
        errx(2, "usage: echo-client port message");

    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int kq = kqueue();
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    ssize_t length;

    if (kq == -1 || fd == -1)
        err(1, NULL);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == -1 && errno != EINPROGRESS)
        err(1, "connect");

    for (const char *rest = argv[2]; *rest != '\0'; rest += length) {
        wait_for(kq, fd, EVFILT_WRITE);
        length = send(fd, rest, strlen(rest), MSG_NOSIGNAL);
        if (length == -1)
            err(1, "send");
    }
    shutdown(fd, SHUT_WR);

    do {
        char buffer[4096];

        wait_for(kq, fd, EVFILT_READ);
        length = read(fd, buffer, sizeof(buffer));
        if (length == -1)
            err(1, "read");
        fwrite(buffer, 1, length, stdout);
    } while (length > 0);
    putchar('\n');
    close(fd);
    close(kq);
    return 0;
}
