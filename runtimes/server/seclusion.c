#include "server/seclusion.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "native/slots.h"

#if defined(__x86_64__)
#define OUR_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OUR_ARCH AUDIT_ARCH_AARCH64
#else
#define OUR_ARCH 0 /* matches no call */
#endif

enum { STACK_SIZE = 64 * KIB };

struct seclusion {
    in_port_t port; /* in the network's byte order */
    int notices;
    sem_t running, installed;
    /* The socket that was last told to take only IPv6, which is done just before its bind. */
    struct {
        pid_t thread;
        int fd;
    } six_only;
};

static void note_option(struct seclusion *seclusion, const struct seccomp_notif *call, int memory)
{
    int value = 0;
    if (pread(memory, &value, sizeof value, (off_t)call->data.args[3]) < 0)
        return;
    seclusion->six_only.thread = value ? (pid_t)call->pid : 0;
    seclusion->six_only.fd = (int)call->data.args[0];
}

/* A socket for both families stays within reach of 127.0.0.1, where its own program may look. */
static struct in6_addr loopback_for(struct seclusion *seclusion, const struct seccomp_notif *call)
{
    static const struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
    bool is_six_only = seclusion->six_only.thread == (pid_t)call->pid &&
                       seclusion->six_only.fd == (int)call->data.args[0];
    return is_six_only ? in6addr_loopback : mapped;
}

static void narrow_address(struct seclusion *seclusion, const struct seccomp_notif *call,
                           int memory)
{
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    off_t place = (off_t)call->data.args[1];
    size_t size = MIN((socklen_t)call->data.args[2], sizeof address);
    if (pread(memory, &address, size, place) != (ssize_t)size ||
        address.four.sin_port != seclusion->port)
        return;

    if (address.four.sin_family == AF_INET && address.four.sin_addr.s_addr == INADDR_ANY)
        address.four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else if (address.six.sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.six.sin6_addr))
        address.six.sin6_addr = loopback_for(seclusion, call);
    else
        return;
    ssize_t written = pwrite(memory, &address, size, place);
    (void)written; /* If it cannot be changed, it goes ahead as it is. */
}

static void review(struct seclusion *seclusion, const struct seccomp_notif *call)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/mem", call->pid);
    AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
    /* The thread may have ended meanwhile, and its number be another's. */
    if (memory < 0 || ioctl(seclusion->notices, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0)
        return;
    if (call->data.nr == SYS_bind)
        narrow_address(seclusion, call, memory);
    else
        note_option(seclusion, call, memory);
}

static void *supervise(void *arg)
{
    AUTO_FREE struct seclusion *seclusion = arg;
    sem_post(&seclusion->running);
    TEMP_FAILURE_RETRY(sem_wait(&seclusion->installed));
    while (seclusion->notices >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(seclusion->notices, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            review(seclusion, &call);
            struct seccomp_notif_resp go_on = {call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
            ioctl(seclusion->notices, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
        } else if (errno != EINTR && errno != ENOENT) {
            close_fd(&seclusion->notices);
        }
    }
    return NULL;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_IF(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)

/* Returns the descriptor on which paused calls are announced. */
static int install_filter(void)
{
    static struct sock_filter steps[] = {
        LOAD(arch),
        SKIP_UNLESS(OUR_ARCH, 8),
        LOAD(nr),
        SKIP_IF(SYS_bind, 5),
        SKIP_UNLESS(SYS_setsockopt, 5),
        LOAD(args[1]),
        SKIP_UNLESS(IPPROTO_IPV6, 3),
        LOAD(args[2]),
        SKIP_UNLESS(IPV6_V6ONLY, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {ARRAY_LEN(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -errno;
    long notices =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
    return notices < 0 ? -errno : (int)notices;
}

int seclusion_begin(in_port_t port)
{
    /* The thread comes first, as a filter that nobody answers for could not be taken back. */
    struct seclusion *seclusion = xmalloc(sizeof *seclusion);
    *seclusion = (struct seclusion){.port = htons(port)};
    sem_init(&seclusion->running, false, 0);
    sem_init(&seclusion->installed, false, 0);
    int r = slots_start_thread(STACK_SIZE, supervise, seclusion);
    if (r < 0) {
        free(seclusion);
        return r;
    }
    /* A fork comes next, and a thread that is starting holds locks that the child would need. */
    TEMP_FAILURE_RETRY(sem_wait(&seclusion->running));
    r = seclusion->notices = install_filter();
    sem_post(&seclusion->installed);
    return MIN(r, 0);
}
