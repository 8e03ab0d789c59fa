#include "sandbox/network_pasta.h"

#include <grp.h>
#include <ifaddrs.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "base/process.h"
#include "sandbox/interpreter.h"
#include "sandbox/network_tap.h"

enum { MOST_ARGUMENTS = 64, MOST_OPEN_FILES = 16384, LONGEST_LAST_WORDS = 600 };

char *pasta_find_ipv6_interface(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return NULL;
    char *name = NULL;
    for (const struct ifaddrs *entry = all; entry && !name; entry = entry->ifa_next) {
        const struct sockaddr_in6 *address = (const void *)entry->ifa_addr;
        if (address && address->sin6_family == AF_INET6 &&
            IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))
            name = xstrdup(entry->ifa_name);
    }
    freeifaddrs(all);
    return name;
}

struct arguments {
    const char *items[MOST_ARGUMENTS];
    size_t count;
};

/* value may be NULL. */
static void add(struct arguments *arguments, const char *option, const char *value)
{
    arguments->items[arguments->count++] = option;
    if (value)
        arguments->items[arguments->count++] = value;
}

/* Every address is given, so that nothing depends on the host's routes, or on its having any. */
static void add_addresses(struct arguments *arguments, const struct pasta_plan *plan)
{
    add(arguments, "--ns-ifname", NETWORK_INTERFACE);
    add(arguments, "--mac-addr", TAP_GATEWAY_MAC);
    add(arguments, "--interface", plan->ipv6_interface ? plan->ipv6_interface : "lo");
    if (!plan->ipv6_interface)
        add(arguments, "--ipv4-only", NULL);
    for (int version = IP_V4; version <= (plan->ipv6_interface ? IP_V6 : IP_V4); version++) {
        add(arguments, "--address", ip_plans[version].address);
        add(arguments, "--gateway", ip_plans[version].gateway);
        if (plan->forwards_dns[version])
            add(arguments, "--dns-forward", ip_plans[version].resolver);
    }
}

static struct arguments arguments_for(const struct pasta_plan *plan)
{
    static const char *const flags[] = {
        "pasta",     "--foreground", "--quiet",  "--no-netns-quit",
        "--no-dhcp", "--no-dhcpv6",  "--no-ndp", "--no-ra",
    };
    struct arguments arguments = {0};
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        add(&arguments, flags[i], NULL);

    /* A new pasta closes every descriptor but the first three. */
    add(&arguments, "--netns", "/proc/self/fd/0");
    add(&arguments, "--pid", "/proc/self/fd/1");
    add_addresses(&arguments, plan);

    add(&arguments, "-t", "none");
    add(&arguments, "-u", "none");
    add(&arguments, "-T", plan->reaches_host ? "auto" : "none");
    add(&arguments, "-U", plan->reaches_host ? "auto" : "none");
    if (!plan->reaches_host)
        add(&arguments, "--no-map-gw", NULL);
    return arguments;
}

/* Where no udev runs, only root may open the device, which pasta has to do for itself. */
static int lend_device(uid_t user, struct error *err)
{
    struct stat device;
    if (stat(TAP_DEVICE, &device) < 0 || (device.st_mode & S_IWOTH))
        return 0;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("pasta", "/dev/net", "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=0755") < 0 ||
        mknod(TAP_DEVICE, S_IFCHR | 0600, device.st_rdev) < 0 || chown(TAP_DEVICE, user, user) < 0)
        return error_set(err, -errno, "give pasta a " TAP_DEVICE " of its own");
    return 0;
}

static int become_user(uid_t user, struct error *err)
{
    int r = lend_device(user, err);
    if (r < 0)
        return r;
    if (fchown(STDOUT_FILENO, user, user) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(user, user, user) < 0 || setresuid(user, user, user) < 0)
        return error_set(err, -errno, "become user %u", user);
    return 0;
}

static int join_owner(int namespace, struct error *err)
{
    uid_t user;
    AUTO_CLOSE int owner = ioctl(namespace, NS_GET_USERNS);
    if (owner < 0 || ioctl(owner, NS_GET_OWNER_UID, &user) < 0)
        return error_set(err, -errno, "find who owns the sandbox's network");
    int r = user == geteuid() ? 0 : become_user(user, err);
    if (r == 0 && setns(owner, CLONE_NEWUSER) < 0)
        return error_set(err, -errno, "join the user namespace of the sandbox's network");
    return r;
}

static void limit_self(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max = MIN(files.rlim_max, (rlim_t)MOST_OPEN_FILES);
        setrlimit(RLIMIT_NOFILE, &files);
    }
    struct error ignored;
    fs_write_control(AT_FDCWD, "/proc/self/oom_score_adj", "500", &ignored);
}

/* Returns only if it fails. */
static int become_pasta(const char *program, const struct pasta_plan *plan, pid_t parent,
                        struct error *err)
{
    limit_self();
    int r = join_owner(plan->namespace, err);
    if (r < 0)
        return r;

    /* Only now, as a change of user clears it. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || chdir("/") < 0)
        return error_set(err, -errno, "tie pasta to its parent");
    close_range(STDERR_FILENO + 1, ~0U, 0);
    struct arguments arguments = arguments_for(plan);
    execve(program, (char *const *)arguments.items, (char *[]){NULL});
    return error_set(err, -errno, "run %s", program);
}

int pasta_start(const struct pasta_plan *plan, struct pasta *ret, struct error *err)
{
    AUTO_FREE char *program = interpreter_search("pasta", getenv("PATH"));
    if (!program)
        return error_say(err, -ENOENT,
                         "pasta is not on the server's PATH; install the package passt");

    int ready[2], output[2];
    if (pipe2(ready, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return error_set(err, -errno, "make a pipe");
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return error_set(err, -errno, "start pasta");
    if (pid == 0) {
        dup2(plan->namespace, STDIN_FILENO);
        dup2(ready[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        become_pasta(program, plan, parent, err);
        dprintf(STDERR_FILENO, "%s", err->message);
        _exit(EXIT_FAILURE);
    }
    close(ready[1]);
    close(output[1]);
    *ret = (struct pasta){.pid = pid, .ready = ready[0], .output = output[0]};
    return 0;
}

int64_t pasta_memory(const struct pasta *pasta)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", (int)pasta->pid);
    AUTO_BUFFER struct buffer status = {0};
    struct error ignored;
    fs_read_file(AT_FDCWD, path, 64 * KIB, &status, &ignored);
    const char *field = strstr(buffer_string(&status), "RssAnon:");
    return field ? strtoll(field + strlen("RssAnon:"), NULL, 10) * KIB : 0;
}

int pasta_read_output(struct pasta *pasta, struct error *err)
{
    struct buffer *words = &pasta->last_words;
    ssize_t length = read(pasta->output, buffer_reserve(words, 4 * KIB), 4 * KIB);
    if (length > 0) {
        words->length += (size_t)length;
        buffer_consume(words, words->length - MIN(words->length, LONGEST_LAST_WORDS));
        return 0;
    }

    int status = 0;
    kill(pasta->pid, SIGKILL); /* in case it has only closed the pipe */
    waitpid(pasta->pid, &status, 0);
    while (words->length && words->data[words->length - 1] == '\n')
        words->length--;
    return error_say(err, -ECHILD, "pasta %s%s%s", process_describe_ending(status).text,
                     words->length ? ": " : "", buffer_string(words));
}
