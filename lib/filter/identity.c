/* Learning and comparing the identity of a file. */
#include "filter/identity.h"

#include "base/procfs.h"
#include "base/sys.h"
#include "fd/unhooked.h"
#include "filter/kind.h"

#include <sys/ioctl.h>

#define GET_GENERATION _IOR('v', 1, long) /* FS_IOC_GETVERSION */

int skq_identity_learn(struct identity *identity, int fd, struct stat *status)
{
    if (fstat(fd, status) < 0)
        return errno;
    *identity = (struct identity){status->st_dev, status->st_ino, 0};
    if (numbers_can_go_stale() && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        sys_ioctl(fd, GET_GENERATION, &identity->generation);
    return 0;
}

/*
 * When overlayfs copies up a file that has several links, fstat() begins to give the copy's number.
 * /proc keeps the old one, from Linux 5.14. Failing that, the overrides would have seen a close().
 */
COLD static bool was_copied_up(const struct identity *identity, int fd, const struct stat *status)
{
    uint64_t inode;

    if (S_ISDIR(status->st_mode) || !skq_is_on_overlay(fd))
        return false;
    return skq_procfs_fd_field(fd, "ino:", 10, &inode) == 0 ? inode == identity->inode
                                                            : !numbers_can_go_stale();
}

int skq_identity_stat(struct identity *identity, int fd, struct stat *status)
{
    struct identity now = {0};
    int error = skq_identity_learn(&now, fd, status);

    if (error != 0)
        return error == EBADF ? ESTALE : error;
    /* 0 says only that the generation could not be had. */
    bool is_reborn =
        now.generation != identity->generation && now.generation != 0 && identity->generation != 0;
    if (now.device == identity->device && now.inode == identity->inode)
        return is_reborn ? ESTALE : 0;
    if (!was_copied_up(identity, fd, status))
        return ESTALE;
    *identity = now;
    return 0;
}
