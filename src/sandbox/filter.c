#include "sandbox/filter.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/fs.h"

/* Whatever is not listed fails with ENOSYS, which programs take for an older kernel and work round.
 * Left out on purpose: bpf, io_uring, keyrings, perf, ptrace, userfaultfd, modules and clocks. */
static const char ordinary_calls[] =
    /* files */
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl "
    "fdatasync "
    "flock fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 ioctl lchown link "
    "linkat lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat openat2 pipe pipe2 "
    "pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv "
    "rename renameat renameat2 rmdir sendfile splice stat statfs statx symlink symlinkat "
    "sync_file_range tee truncate umask unlink unlinkat utime utimensat utimes write writev "
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
    "removexattr lremovexattr fremovexattr "
    /* memory */
    "brk get_mempolicy madvise map_shadow_stack mbind membarrier memfd_create mincore mlock mlock2 "
    "mlockall mmap mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free "
    "pkey_mprotect set_mempolicy "
    /* processes and threads */
    "arch_prctl capget capset clone execve execveat exit exit_group fork futex futex_waitv "
    "get_robust_list getcpu getegid geteuid getgid getgroups getpgid getpgrp getpid getppid "
    "getpriority getresgid getresuid getrlimit getrusage getsid gettid getuid ioprio_get "
    "landlock_add_rule landlock_create_ruleset landlock_restrict_self pidfd_open prctl prlimit64 "
    "rseq sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
    "sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setparam "
    "sched_setscheduler sched_yield seccomp set_robust_list set_tid_address setgid setgroups "
    "setpgid setpriority setregid setresgid setresuid setreuid setrlimit setsid setuid vfork wait4 "
    "waitid "
    /* signals */
    "kill pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask "
    "rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack "
    "signalfd signalfd4 tgkill tkill "
    /* time and waiting */
    "alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl "
    "epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday inotify_add_watch "
    "inotify_init inotify_init1 inotify_rm_watch nanosleep poll ppoll pselect6 select setitimer "
    "time "
    "timer_create timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create "
    "timerfd_gettime timerfd_settime times "
    /* sockets, and what the IPC namespace keeps private */
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg "
    "sendmmsg sendmsg sendto setsockopt shutdown msgctl msgget msgrcv msgsnd semctl semget semop "
    "semtimedop shmat shmctl shmdt shmget "
    /* the machine */
    "getrandom sysinfo uname";

/* clone3 is among them because a filter cannot see its flags. */
static const char building_calls[] =
    "clone3 mount mount_setattr move_mount open_tree sethostname setns unshare";

static void release_filter(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

static int add_rules(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    for (struct slice rest = slice_of(names); rest.length;) {
        struct slice word = slice_split(&rest, ' ');
        AUTO_FREE char *name = xstrndup(word.data, word.length);
        int call = seccomp_syscall_resolve_name(name);
        /* Negative for a call that this architecture or this libseccomp does not have. */
        int r = call < 0 ? 0 : seccomp_rule_add(filter, action, call, 0);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Other families, vsock above all, pay no heed to network namespaces. */
static int allow_sockets(scmp_filter_ctx filter)
{
    static const int families[] = {AF_UNIX, AF_INET, AF_INET6};
    int r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1,
                             SCMP_A0(SCMP_CMP_EQ, AF_UNIX));
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(families); i++)
        r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1,
                             SCMP_A0(SCMP_CMP_EQ, families[i]));
    if (r < 0)
        return r;
    /* The resolver lists the interfaces this way. */
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2,
                            SCMP_A0(SCMP_CMP_EQ, AF_NETLINK), SCMP_A2(SCMP_CMP_EQ, NETLINK_ROUTE));
}

static int compile_seal(struct buffer *seal, struct error *err)
{
    CLEANUP(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    AUTO_CLOSE int file = memfd_create("seal", MFD_CLOEXEC);
    if (!filter || file < 0)
        return error_set(err, -ENOMEM, "start a seccomp filter");

    /* Every other kind of namespace takes a capability, which only a user namespace can give. */
    int r = add_rules(filter, SCMP_ACT_ERRNO(ENOSYS), building_calls);
    if (r == 0)
        r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                             SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    if (r == 0)
        r = seccomp_export_bpf(filter, file);
    if (r < 0)
        return error_set(err, r, "compile a seccomp filter");
    lseek(file, 0, SEEK_SET);
    return fs_read_all(file, BPF_MAXINSNS * sizeof(struct sock_filter), seal, err);
}

int filter_install(struct buffer *seal, struct error *err)
{
    int r = compile_seal(seal, err);
    if (r < 0)
        return r;

    CLEANUP(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    r = filter ? add_rules(filter, SCMP_ACT_ALLOW, ordinary_calls) : -ENOMEM;
    if (r == 0)
        r = add_rules(filter, SCMP_ACT_ALLOW, building_calls);
    if (r == 0)
        r = allow_sockets(filter);
    if (r == 0)
        r = seccomp_load(filter);
    return r < 0 ? error_set(err, r, "install the seccomp filter") : 0;
}

int filter_seal(const struct buffer *seal, struct error *err)
{
    struct sock_fprog program = {
        .len = (unsigned short)(seal->length / sizeof(struct sock_filter)),
        .filter = (struct sock_filter *)seal->data,
    };
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        return error_set(err, -errno, "install the sandbox's seccomp filter");
    return 0;
}
