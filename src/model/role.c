#include "model/role.h"

#include "base/fs.h"

void role_announce_ready(void)
{
    static int fd = ROLE_READY_FD;
    if (fd >= 0)
        fs_write_all(fd, SLICE("\n"));
    close_fd(&fd);
}
