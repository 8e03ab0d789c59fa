#include "sandbox/confine.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "sandbox/filter.h"
#include "sandbox/host.h"
#include "sandbox/root.h"

enum { FUNCTION_UID = 1000 };

pid_t confine_fork(const struct confinement *confinement, int *ret_pidfd, struct error *err)
{
    struct clone_args args = {
        .flags = CLONE_PIDFD,
        .pidfd = (uintptr_t)ret_pidfd,
        .exit_signal = SIGCHLD,
    };
    if (confinement->isolated)
        args.flags |= CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;
    if (confinement->cgroup_v2) {
        args.flags |= CLONE_INTO_CGROUP;
        args.cgroup = (uint64_t)confinement->cgroup_fds[0];
    }
    long pid = syscall(SYS_clone3, &args, sizeof args);

    /* Docker's filter refuses clone3, and it is where isolation most often has to be off. */
    if (pid < 0 && errno == ENOSYS && !confinement->cgroup_v2)
        pid = syscall(SYS_clone, args.flags | SIGCHLD, NULL, ret_pidfd, NULL, NULL);
    return pid < 0 ? error_set(err, -errno, "start a sandbox") : (pid_t)pid;
}

static int join_v1_cgroups(const struct confinement *confinement, struct error *err)
{
    for (size_t i = 0; !confinement->cgroup_v2 && i < confinement->cgroup_fd_count; i++)
        if (write(confinement->cgroup_fds[i], "0", 1) < 0)
            return error_set(err, -errno, "join the sandbox's cgroup");
    return 0;
}

/* In a child that shares our descriptors: leaves its network namespace behind as slot. */
static _Noreturn void hand_over_network(int proc, uid_t uid, gid_t gid, int slot)
{
    struct error ignored;
    prctl(PR_SET_DUMPABLE, 1);
    int namespace = openat(proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
    if (host_map_ids(proc, uid, gid, 0, &ignored) == 0)
        dup3(namespace, slot, O_CLOEXEC);
    close(namespace);
    _exit(EXIT_SUCCESS);
}

/* pasta needs capabilities over this namespace and should have no others, so it gets a user
 * namespace to itself. Only a child can make one without our entering it. */
static int join_new_network(int proc, struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    AUTO_CLOSE int slot = fcntl(proc, F_DUPFD_CLOEXEC, 0);
    long flags = CLONE_NEWUSER | CLONE_NEWNET | CLONE_FILES | CLONE_VFORK | SIGCHLD;
    long child = slot < 0 ? -1 : syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
    if (child < 0)
        return error_set(err, -errno, "make a network namespace");
    if (child == 0)
        hand_over_network(proc, uid, gid, slot);

    waitpid((pid_t)child, NULL, 0);
    if (setns(slot, CLONE_NEWNET) < 0)
        return error_set(err, -errno, "enter the new network namespace");
    return 0;
}

static int leave_network(int proc, struct error *err)
{
    int r = join_new_network(proc, err);
    if (r < 0)
        return r;
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        return error_set(err, -errno, "bring up the sandbox's loopback interface");
    return 0;
}

/* Keeps the capabilities a moment longer: some systems refuse a user namespace without them. */
static int become_user(uid_t uid, struct error *err)
{
    if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(uid, uid, uid) < 0 || setresuid(uid, uid, uid) < 0)
        return error_set(err, -errno, "become user %u", uid);
    return 0;
}

/* The user namespace comes after the others, so it owns none of them: even a function that gained
 * every capability in it could not change its mounts or its network. */
static int enter_user_namespace(int proc, struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWUSER) < 0)
        return error_set(err, -errno, "make a user namespace");

    /* Only a dumpable process owns its files in /proc. */
    prctl(PR_SET_DUMPABLE, 1);
    return host_map_ids(proc, uid, gid, FUNCTION_UID, err);
}

static int drop_capabilities(struct error *err)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        continue;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (errno != EINVAL || syscall(SYS_capset, &header, none) < 0)
        return error_set(err, -errno, "drop capabilities");
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_set(err, -errno, "keep the function out of the agent's memory");
    return 0;
}

int confine_self(const struct confinement *confinement, int *ret_private, struct error *err)
{
    int r = join_v1_cgroups(confinement, err);
    if (r < 0 || !confinement->isolated)
        return r;

    /* The sandbox's own /proc will be read-only, so the id maps go through the one it covers. */
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (proc < 0)
        return error_set(err, -errno, "open /proc");
    if (sethostname("localhost", strlen("localhost")) < 0)
        return error_set(err, -errno, "set the host name");

    AUTO_CLOSE int private = -1;
    r = root_personalize(confinement->tmp_size, confinement->uid, &private, err);
    if (r == 0 && confinement->uid != 0)
        r = become_user(confinement->uid, err);
    if (r == 0 && confinement->own_network)
        r = leave_network(proc, err);
    if (r == 0)
        r = enter_user_namespace(proc, err);
    if (r == 0)
        r = drop_capabilities(err);
    if (r == 0)
        r = filter_seal(confinement->seal, err);
    if (r == 0)
        *ret_private = take_fd(&private);
    return r;
}
