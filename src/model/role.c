#include "model/role.h"

#include "base/fs.h"

static int supervisor_line = ROLE_READY_FD;
static bool is_ready;

void role_announce_ready(void)
{
    is_ready = true;
    if (supervisor_line >= 0)
        fs_write_all(supervisor_line, SLICE("\n"));
    close_fd(&supervisor_line);
}

void role_stand_alone(void)
{
    supervisor_line = -1;
}

bool role_is_ready(void)
{
    return is_ready;
}
