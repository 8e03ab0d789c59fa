/* failing_disk.h: syncs that fail on request, in every library of the test program. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int syncs_to_fail, sync_errno;

static inline void fail_syncs(int count, int cause)
{
    sync_errno = cause;
    syncs_to_fail = count;
}

static inline int sync_unless_failing(int fd)
{
    if (syncs_to_fail == 0)
        return (int)syscall(SYS_fsync, fd);
    syncs_to_fail--;
    errno = sync_errno;
    return -1;
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return sync_unless_failing(fd);
}

__attribute__((visibility("default"))) int fdatasync(int fd)
{
    return sync_unless_failing(fd);
}
