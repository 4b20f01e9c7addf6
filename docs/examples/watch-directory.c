/*
 * watch-directory path: prints "+ name" and "- name" as entries come and go, until the directory
 * is removed or renamed.
 *
 * EVFILT_VNODE says that a directory changed but not how, so this compares one listing with the
 * next.
 */
#include <sys/types.h>

#include <sys/event.h>

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct listing {
    struct dirent **entries; /* sorted by name */
    int count;
};

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static struct listing list(void)
{
    struct listing listing = {0};

    listing.count = scandir(".", &listing.entries, is_child, alphasort);
    if (listing.count == -1 && errno != ENOENT)
        err(1, "scandir");
    return listing.count == -1 ? (struct listing){0} : listing;
}

static void discard(struct listing listing)
{
    for (int i = 0; i < listing.count; i++)
        free(listing.entries[i]);
    free(listing.entries);
}

static void print_differences(struct listing before, struct listing after)
{
    int b = 0;
    int a = 0;

    while (b < before.count && a < after.count) {
        int order = strcmp(before.entries[b]->d_name, after.entries[a]->d_name);

        if (order < 0)
            printf("- %s\n", before.entries[b]->d_name);
        if (order > 0)
            printf("+ %s\n", after.entries[a]->d_name);
        b += order <= 0;
        a += order >= 0;
    }
    for (; b < before.count; b++)
        printf("- %s\n", before.entries[b]->d_name);
    for (; a < after.count; a++)
        printf("+ %s\n", after.entries[a]->d_name);
    fflush(stdout);
}

int main(int argc, char *argv[])
{
    if (argc != 2)
        errx(2, "usage: watch-directory path");

    int fd = open(argv[1], O_RDONLY | O_DIRECTORY);
    if (fd == -1 || fchdir(fd) == -1)
        err(1, "%s", argv[1]);

    const unsigned int gone = NOTE_DELETE | NOTE_RENAME | NOTE_REVOKE;
    struct listing known = {0};
    struct kevent event;
    int kq = kqueue();

    /* Register before the first listing, so that no change falls between the two. */
    EV_SET(&event, fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE | gone, 0, NULL);
    if (kq == -1 || kevent(kq, &event, 1, NULL, 0, NULL) == -1)
        err(1, "kqueue");

    do {
        struct listing current = list();

        print_differences(known, current);
        discard(known);
        known = current;
        if (kevent(kq, NULL, 0, &event, 1, NULL) == -1)
            err(1, "kevent");
    } while (!(event.fflags & gone));

    discard(known);
    close(kq);
    close(fd);
    return 0;
}
