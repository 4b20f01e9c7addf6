#include "filter/identity.h"

#include "process.h"
#include "sys.h"

#include <sys/ioctl.h>

#define GET_GENERATION _IOR('v', 1, long) /* FS_IOC_GETVERSION */

int skq_identity_learn(struct identity *identity, int fd, struct stat *status)
{
    if (fstat(fd, status) < 0)
        return errno;
    *identity = (struct identity){status->st_dev, status->st_ino, 0};
    if (!overrides_in_effect() && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        sys_ioctl(fd, GET_GENERATION, &identity->generation);
    return 0;
}

int skq_identity_stat(const struct identity *identity, int fd, struct stat *status)
{
    struct identity now = {0};
    int error = skq_identity_learn(&now, fd, status);

    if (error != 0)
        return error == EBADF ? ESTALE : error;
    /* 0 says only that the generation could not be had. */
    bool is_reborn =
        now.generation != identity->generation && now.generation != 0 && identity->generation != 0;
    return now.device != identity->device || now.inode != identity->inode || is_reborn ? ESTALE : 0;
}
