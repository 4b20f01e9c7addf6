/*
 * tail file: prints the file and then whatever is added to it, until it is removed or renamed.
 *
 * On a regular file, EVFILT_READ fires while the offset is not at the end.
 */
#include <sys/types.h>

#include <sys/event.h>

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void print_rest(int fd)
{
    char buffer[65536];
    ssize_t length;

    while ((length = read(fd, buffer, sizeof(buffer))) > 0)
        fwrite(buffer, 1, length, stdout);
    if (length == -1)
        err(1, "read");
    if (fflush(stdout) == EOF)
        err(1, "write");
}

int main(int argc, char *argv[])
{
    if (argc != 2)
        errx(2, "usage: tail file");

    int fd = open(argv[1], O_RDONLY);
    if (fd == -1)
        err(1, "%s", argv[1]);

    struct kevent changes[2];
    struct kevent event;
    int kq = kqueue();

    EV_SET(&changes[0], fd, EVFILT_READ, EV_ADD, 0, 0, NULL);
    EV_SET(&changes[1], fd, EVFILT_VNODE, EV_ADD, NOTE_DELETE | NOTE_RENAME, 0, NULL);
    if (kq == -1 || kevent(kq, changes, 2, NULL, 0, NULL) == -1)
        err(1, "kqueue");

    do {
        if (kevent(kq, NULL, 0, &event, 1, NULL) == -1)
            err(1, "kevent");
        /* data is the size less the offset. */
        if (event.filter == EVFILT_READ && event.data < 0) {
            warnx("%s: truncated", argv[1]);
            lseek(fd, 0, SEEK_SET);
        }
        print_rest(fd);
    } while (event.filter != EVFILT_VNODE);

    close(kq);
    close(fd);
    return 0;
}
