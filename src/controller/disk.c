#include "controller/disk.h"

#include <sys/statvfs.h>

#include "base/units.h"

int64_t disk_free_space(void)
{
    struct statvfs disk;
    if (statvfs(".", &disk) < 0 || disk.f_blocks == 0)
        return INT64_MAX;
    return (int64_t)MIN(disk.f_bavail * disk.f_frsize, (uint64_t)INT64_MAX);
}

int disk_check_room(int64_t reserve, int64_t bytes, struct error *err)
{
    if (disk_free_space() - bytes >= reserve)
        return 0;
    return error_say(err, -ENOSPC,
                     "the server's disk is full: this would leave less than its minFreeDisk of %s, "
                     "so nothing was changed; make room, or delete functions and run `kaon gc`",
                     size_format(reserve).text);
}
