/* Whether this kernel, as it is set up, lets this user make sandboxes and limit them. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "sandbox/cgroup_tree.h"
#include "sandbox/chroot.h"
#include "sandbox/filter.h"
#include "sandbox/host.h"
#include "sandbox/interpreter.h"
#include "sandbox/network_tap.h"

#define LEAST_KERNEL "5.12"
#define DELEGATION "Delegate=yes in the systemd unit"

enum { LONGEST_SYSCTL = 64 };

void check_kernel(struct checkup *checkup)
{
    struct utsname system = {0};
    uname(&system);
    if (strverscmp(system.release, LEAST_KERNEL) < 0)
        checkup_add(checkup, LEVEL_ERROR, "Install a newer kernel, and boot it",
                    "Linux %s is too old: Kaon needs " LEAST_KERNEL, system.release);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "Linux %s", system.release);
}

/* Runs step in a child, which may do to itself what it likes. err must be in shared memory. */
static int in_child(int (*step)(struct error *err), struct error *err)
{
    pid_t child = fork();
    if (child < 0)
        return error_set(err, -errno, "start a process");
    if (child == 0)
        _exit(-step(err));
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!WIFEXITED(status))
        return error_say(err, -ECHILD, "the trial %s", process_describe_ending(status).text);
    return -WEXITSTATUS(status);
}

/* -EXDEV tells a masked /proc from other refusals. */
static int be_process_one(struct error *err)
{
    if (mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0) {
        error_set(err, -errno, "mount /proc");
        return -EXDEV;
    }
    AUTO_BUFFER struct buffer seal = {0};
    return filter_install(&seal, err);
}

/* What the supervisor does, and then what each sandbox does inside that. */
static int be_server(struct error *err)
{
    bool own_uids;
    int r = chroot_make_real(err);
    if (r >= 0)
        r = host_try_to_enter("/tmp", r > 0, &own_uids, err);
    if (r < 0)
        return r;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return error_set(err, -errno, "make a sandbox's namespaces");
    return in_child(be_process_one, err);
}

static int try_sandbox(struct error *err)
{
    struct error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(err, -errno, "map memory");
    int r = in_child(be_server, shared);
    *err = *shared;
    munmap(shared, sizeof *shared);
    return r;
}

static bool sysctl_is(const char *name, const char *value)
{
    AUTO_FREE char *path = xasprintf("/proc/sys/%s", name);
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    if (fs_read_file(AT_FDCWD, path, LONGEST_SYSCTL, &text, &ignored) < 0)
        return false;
    struct slice lines = buffer_slice(&text);
    return slice_equal(slice_split(&lines, '\n'), slice_of(value));
}

static char *remedy_for_apparmor(void)
{
    AUTO_FREE char *profile = installation_path("kaon.apparmor");
    return xasprintf(
        "AppArmor restricts user namespaces. Allow them to Kaon alone with `sudo cp %s "
        "/etc/apparmor.d/kaon-local && sudo systemctl reload apparmor`, or to every "
        "program with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
        profile);
}

static char *remedy_for_namespaces(void)
{
    static const struct {
        const char *name, *value, *remedy;
    } causes[] = {
        {"kernel/unprivileged_userns_clone", "0",
         "Run as root, or `sudo sysctl kernel.unprivileged_userns_clone=1`"},
        {"user/max_user_namespaces", "0", "Run `sudo sysctl user.max_user_namespaces=65536`"},
    };
    struct buffer text = {0};
    if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
        AUTO_FREE char *remedy = remedy_for_apparmor();
        buffer_printf(&text, "%s. ", remedy);
    }
    for (size_t i = 0; i < ARRAY_LEN(causes); i++)
        if (sysctl_is(causes[i].name, causes[i].value))
            buffer_printf(&text, "%s. ", causes[i].remedy);
    if (text.length)
        buffer_printf(&text, "A file in /etc/sysctl.d makes a sysctl last");
    else
        buffer_printf(&text, "In a container, run it with --privileged, and in a chroot as root. "
                             "In a systemd unit, remove "
                             "RestrictNamespaces and SystemCallFilter. Otherwise raise the sysctls "
                             "user.max_*_namespaces");
    return buffer_take(&text);
}

/* A running server has said what it has, and its notices are among the server's findings. */
static bool server_has(const struct checkup *checkup, const char *field)
{
    return !text_equal(json_text_at(checkup->node, field, "none"), "none");
}

void check_sandbox(struct checkup *checkup)
{
    if (checkup->node && !server_has(checkup, "isolation"))
        return;
    if (!checkup->settings.isolated && !checkup->node) {
        checkup_add(checkup, LEVEL_WARNING, "Leave isolation at its default",
                    "isolation is off: functions can read and do all that this user can");
        return;
    }
    struct error err;
    int r = try_sandbox(&err);
    if (r == 0) {
        checkup_add(checkup, LEVEL_OK, NULL, "namespaces and seccomp work");
    } else if (r == -EXDEV) {
        checkup_add(checkup, LEVEL_ERROR,
                    "In a container, run it with --privileged. In a systemd unit, remove "
                    "ProtectKernelTunables, ProtectKernelLogs and ProcSubset",
                    "a sandbox cannot have a /proc, since parts of this one are covered (%s)",
                    err.message);
    } else {
        AUTO_FREE char *remedy = remedy_for_namespaces();
        checkup_add(checkup, LEVEL_ERROR, remedy, "sandboxes cannot be made: %s", err.message);
    }
}

void check_cgroups(struct checkup *checkup)
{
    if (checkup->node) {
        if (server_has(checkup, "cgroups"))
            checkup_add(checkup, LEVEL_OK, NULL, "the server limits instances with cgroup %s",
                        json_text_at(checkup->node, "cgroups", ""));
        return;
    }
    struct error err;
    struct cgroup_prospect prospect;
    if (cgroup_tree_survey(&prospect, &err) < 0)
        checkup_add(checkup, LEVEL_WARNING,
                    "Run as root, with " DELEGATION ", or under `systemd-run --user --scope -p "
                    "Delegate=yes`. In a container, /sys/fs/cgroup must be writable",
                    "CPU will not be limited, and memory only for each process: %s", err.message);
    else if (!prospect.has_cpu)
        checkup_add(checkup, LEVEL_WARNING,
                    "Add \"Delegate=cpu memory pids\" to the unit, or to user@.service",
                    "CPU will not be limited: the cpu controller is not delegated to this user");
    else
        checkup_add(checkup, LEVEL_OK, NULL, "cgroup v%d can limit memory, CPU and processes",
                    prospect.version == CGROUP_V2 ? 2 : 1);
}

static bool needs_pasta(const struct checkup *checkup)
{
    size_t i;
    const json_t *function;
    json_array_foreach(checkup->functions, i, function)
        if (text_equal(json_text_at(function, "spec.network", NULL), "private"))
            return true;
    return text_equal(checkup->settings.network, "private");
}

void check_network(struct checkup *checkup)
{
    static const char loss[] = "private networks, and functions that listen on a port, cannot work";
    enum level level = needs_pasta(checkup) ? LEVEL_ERROR : LEVEL_WARNING;
    AUTO_FREE char *path = checkup_server_path(checkup);
    AUTO_FREE char *pasta = interpreter_search("pasta", path);
    if (!pasta)
        checkup_add(checkup, level, "Install the package passt", "pasta is not on the PATH, so %s",
                    loss);

    AUTO_CLOSE int device = open(TAP_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0)
        checkup_add(checkup, level,
                    errno == EACCES
                        ? "Run `sudo chmod 666 " TAP_DEVICE "`"
                        : "Run `sudo modprobe tun`; give a container --device " TAP_DEVICE,
                    TAP_DEVICE " cannot be opened (%s), so %s", strerror(errno), loss);
    else if (pasta)
        checkup_add(checkup, LEVEL_OK, NULL, "%s and " TAP_DEVICE " are there for private networks",
                    pasta);
}
