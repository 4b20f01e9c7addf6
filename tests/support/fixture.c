#include "support/support.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <sys/resource.h>

enum { MOST_INHERITED = 1024 };

int kq = -1;

static char directory[PATH_MAX];
static bool inherited[MOST_INHERITED];
static int descriptors_at_start;
static struct rlimit limit_at_start;

/* Counts the numbered entries of a directory in /proc, and finds the highest. */
static int count_entries(const char *path, int *highest)
{
    DIR *listing = opendir(path);
    int count = 0;

    require(listing != NULL);
    *highest = -1;
    for (struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        count += entry->d_name[0] != '.';
        *highest = number > *highest ? number : *highest;
    }
    closedir(listing);
    return count;
}

int count_descriptors(void)
{
    int highest;
    return count_entries("/proc/self/fd", &highest) - 1;
}

int find_eventfd(void)
{
    for (int fd = kq; fd < 256; fd++) {
        char path[32];
        char target[64] = "";

        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "eventfd") != NULL)
            return fd;
    }
    return -1;
}

int count_threads(void)
{
    int highest;
    return count_entries("/proc/self/task", &highest);
}

void limit_descriptors(int limit)
{
    struct rlimit lowered = {(rlim_t)limit, limit_at_start.rlim_max};
    require(setrlimit(RLIMIT_NOFILE, &lowered) == 0);
}

void fixture_start(void)
{
    const char *temporary = getenv("TMPDIR");

    snprintf(directory, sizeof(directory), "%s/splitkq-XXXXXX", temporary ? temporary : "/tmp");
    cr_assert_not_null(mkdtemp(directory));
    must(chdir(directory));
    must(getrlimit(RLIMIT_NOFILE, &limit_at_start));
    for (int fd = 0; fd < MOST_INHERITED; fd++)
        inherited[fd] = fcntl(fd, F_GETFD) >= 0;
    descriptors_at_start = count_descriptors();
    kq = must(kqueue());
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void fixture_remove_files(void)
{
    if (directory[0] == '\0')
        return;
    setrlimit(RLIMIT_NOFILE, &limit_at_start);
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Criterion ignores what fails in a fixture, but not a crash. */
void fixture_finish(void)
{
    int highest;

    fixture_remove_files();
    if (!linkage().sees_close)
        return;
    /* The library's own descriptors refuse to be closed, and have to go with their kqueues. */
    count_entries("/proc/self/fd", &highest);
    for (int fd = 0; fd <= highest; fd++) {
        if (fd >= MOST_INHERITED || !inherited[fd])
            close(fd);
    }
    if (count_descriptors() != descriptors_at_start) {
        fputs("the library leaked a descriptor\n", stderr);
        abort();
    }
}
