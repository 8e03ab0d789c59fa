#include "sandbox/host.h"

#include <sched.h>
#include <sys/mount.h>

#include "base/fs.h"

static const char remedy[] =
    "On Ubuntu 24.04 and later, `kaon doctor` shows how to load Kaon's AppArmor profile; elsewhere "
    "check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone; in Docker "
    "use --privileged, and in a chroot run as root. "
    "To run functions with no sandbox at all, pass --isolation none";

/* Root in a rootless container has only the few ids that were mapped for it. */
static bool can_hand_out_uids(void)
{
    AUTO_BUFFER struct buffer map = {0};
    struct error err;
    return geteuid() == 0 &&
           fs_read_file(AT_FDCWD, "/proc/self/uid_map", 64 * KIB, &map, &err) == 0 &&
           strstr(buffer_string(&map), " 4294967295");
}

int host_map_ids(int proc, uid_t outer_uid, gid_t outer_gid, uid_t inner, struct error *err)
{
    AUTO_FREE char *users = xasprintf("%u %u 1", inner, outer_uid);
    AUTO_FREE char *groups = xasprintf("%u %u 1", inner, outer_gid);
    int r = fs_write_control(proc, "self/uid_map", users, err);
    if (r == 0)
        r = fs_write_control(proc, "self/setgroups", "deny", err);
    if (r == 0)
        r = fs_write_control(proc, "self/gid_map", groups, err);
    return r;
}

/* Becomes root there, so that the roles keep their capabilities across exec. */
static int enter_user_namespace(struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (proc < 0)
        return error_set(err, -errno, "open /proc");
    if (unshare(CLONE_NEWUSER) < 0)
        return error_set(err, -errno, "make a user namespace");
    return host_map_ids(proc, uid, gid, 0, err);
}

static int enter_mount_namespace(const char *folder, bool has_own_mounts, struct error *err)
{
    if (!has_own_mounts && unshare(CLONE_NEWNS) < 0)
        return error_set(err, -errno, "make a mount namespace");
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_set(err, -errno, "keep our mounts from the rest of the machine");
    if (mount("kaon", folder, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0)
        return error_set(err, -errno, "mount a memory file system on %s", folder);
    return 0;
}

int host_try_to_enter(const char *folder, bool has_own_mounts, bool *ret_own_uids,
                      struct error *err)
{
    bool own_uids = can_hand_out_uids();
    int r = own_uids || has_own_mounts ? 0 : enter_user_namespace(err);
    if (r == 0)
        r = enter_mount_namespace(folder, has_own_mounts, err);
    if (r == 0)
        *ret_own_uids = own_uids;
    return r;
}

int host_enter(const char *folder, bool has_own_mounts, bool *ret_own_uids, struct error *err)
{
    int r = host_try_to_enter(folder, has_own_mounts, ret_own_uids, err);
    if (r < 0)
        return error_say(err, r, "sandboxes need namespaces, which this system forbids (%s). %s",
                         err->message, remedy);
    return 0;
}
