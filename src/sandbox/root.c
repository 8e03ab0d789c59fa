#include "sandbox/root.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/fs.h"
#include "base/text.h"

enum { MOST_GRAFTS = 8, LARGEST_COPY = 16 * 1024 * 1024 };

#define WRITABLE (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)
#define READ_ONLY (MOUNT_ATTR_RDONLY | WRITABLE)

/* Each list ends with NULL. What the machine lacks is passed over. */
static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc/alternatives",
    "/etc/ssl/certs",
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/crypto-policies",
    "/etc/fonts",
    NULL,
};

/* Copied, because every mount adds to the cost of every sandbox. */
static const char *const system_files[] = {
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/ssl/openssl.cnf",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/cert.pem",
    NULL,
};

/* Not a whole prefix: it can be ~/.local, whose share folder holds the user's data and ours. */
static const char *const prefix_parts[] = {
    "bin", "lib", "lib64", "libexec", "include", "ssl", "share/zoneinfo", NULL,
};

static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom",
                                      NULL};

static const char *const empty_folders[] = {
    "/tmp",       "/dev/shm",     "/secrets", "/configs", ROOT_CODE,
    ROOT_RUNTIME, ROOT_LIBRARIES, ROOT_BUILD, NULL,
};

static const struct {
    const char *path, *text;
} own_files[] =
    {
        {"/etc/passwd", "function:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"},
        {"/etc/group", "function:x:1000:\nnogroup:x:65534:\n"},
        {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
        {ROOT_CACHE, ""},
        {ROOT_CALL_SOCKET, ""},
},
  links[] = {
      {"/dev/fd", "/proc/self/fd"},
      {"/dev/stdin", "fd/0"},
      {"/dev/stdout", "fd/1"},
      {"/dev/stderr", "fd/2"},
};

/* While building, the working folder is the new root. */
static const char *inside(const char *path)
{
    return path + 1;
}

static int make_parents(const char *path, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(inside(path));
    return fs_make_folders(AT_FDCWD, dirname(copy), 0755, err);
}

static int write_new_file(const char *path, mode_t mode, struct slice contents, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int r = fd < 0 ? -errno : fs_write_all(fd, contents);
    return r < 0 ? error_set(err, r, "create %s", path) : 0;
}

static int put_file(const char *path, struct slice contents, struct error *err)
{
    int r = make_parents(path, err);
    return r < 0 ? r : write_new_file(inside(path), 0644, contents, err);
}

static int put_link(const char *path, const char *target, struct error *err)
{
    int r = make_parents(path, err);
    if (r == 0 && symlink(target, inside(path)) < 0)
        return error_set(err, -errno, "link %s", path);
    return r;
}

static int copy_file(const char *path, struct error *err)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (fs_read_file(AT_FDCWD, path, LARGEST_COPY, &contents, err) < 0)
        return 0;
    return put_file(path, buffer_slice(&contents), err);
}

/* A detached copy of what is mounted at and below source. */
static int clone_tree(int dir, const char *source, uint64_t attributes, struct error *err)
{
    AUTO_CLOSE int tree =
        open_tree(dir, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    struct mount_attr change = {.attr_set = attributes, .propagation = MS_PRIVATE};
    if (tree < 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) < 0)
        return error_set(err, -errno, "take a view of %s", source);
    return take_fd(&tree);
}

static int attach(int tree, const char *target, struct error *err)
{
    if (move_mount(tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return error_set(err, -errno, "mount on %s", target);
    return 0;
}

static int bind_tree(int dir, const char *source, const char *target, uint64_t attributes,
                     struct error *err)
{
    AUTO_CLOSE int tree = clone_tree(dir, source, attributes, err);
    return tree < 0 ? tree : attach(tree, target, err);
}

/* The same folder inside and out is one that a view shows, not one that we made on the way. */
static bool is_in_view(const char *path)
{
    struct stat outer, inner;
    return stat(path, &outer) == 0 && stat(inside(path), &inner) == 0 &&
           outer.st_dev == inner.st_dev && outer.st_ino == inner.st_ino;
}

/* Shows path at the same place, unless the machine lacks it or it shows already. */
static int show(const char *path, uint64_t attributes, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    if (S_ISDIR(status.st_mode) ? is_in_view(path)
                                : faccessat(AT_FDCWD, inside(path), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;

    if (S_ISLNK(status.st_mode)) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            return error_set(err, -errno, "read the link %s", path);
        return put_link(path, target, err);
    }
    int r = S_ISDIR(status.st_mode) ? fs_make_folders(AT_FDCWD, inside(path), 0755, err)
                                    : put_file(path, SLICE(""), err);
    return r < 0 ? r : bind_tree(AT_FDCWD, path, inside(path), attributes, err);
}

static bool is_hidden(const struct root_plan *plan, const char *folder)
{
    for (size_t i = 0; i < json_array_size(plan->hidden); i++)
        if (text_equal(folder, json_string_value(json_array_get(plan->hidden, i))))
            return true;
    return false;
}

/* The folder above the program's bin, or NULL. The caller frees it. */
static char *prefix_of(const struct root_plan *plan, const char *program)
{
    AUTO_FREE char *copy = xstrdup(program);
    char *folder = dirname(copy);
    if (!text_equal(strrchr(folder, '/'), "/bin"))
        return NULL;

    /* A program in ~/bin does not make the home folder its prefix. */
    const char *prefix = dirname(folder);
    return is_hidden(plan, prefix) ? NULL : xstrdup(text_equal(prefix, "/") ? "" : prefix);
}

static int show_program(const struct root_plan *plan, const char *program, struct error *err)
{
    if (fs_path_within(program, "/tmp"))
        return error_say(err, -EINVAL,
                         "the program %s is under /tmp, of which each sandbox has its own; "
                         "move it elsewhere",
                         program);

    AUTO_FREE char *prefix = prefix_of(plan, program);
    int r = 0;
    for (const char *const *part = prefix_parts; prefix && r == 0 && *part; part++) {
        AUTO_FREE char *path = xasprintf("%s/%s", prefix, *part);
        r = show(path, READ_ONLY, err);
    }
    return r < 0 ? r : show(program, READ_ONLY, err);
}

/* A link is of no use without what it leads to. */
static int show_through_link(const char *path, struct error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    int r = real ? show(real, READ_ONLY, err) : 0;
    return r < 0 || !real ? r : show(path, READ_ONLY, err);
}

static int show_matches(const char *pattern, struct error *err)
{
    const char *last = strrchr(pattern, '/') + 1;
    if (!strpbrk(last, "*?["))
        return show_through_link(pattern, err);

    AUTO_FREE char *parent = xstrndup(pattern, (size_t)(last - pattern));
    AUTO_FOLDER DIR *folder = opendir(parent);
    int r = 0;
    for (struct dirent *entry; folder && r == 0 && (entry = fs_next_entry(folder));) {
        AUTO_FREE char *path = xasprintf("%s%s", parent, entry->d_name);
        if (fnmatch(last, entry->d_name, FNM_PERIOD) == 0)
            r = show_through_link(path, err);
    }
    return r;
}

static int show_toolchain(const struct root_plan *plan, struct error *err)
{
    int r = plan->interpreter ? show_program(plan, plan->interpreter, err) : 0;
    const char *name;
    json_t *program;
    json_object_foreach(plan->programs, name, program)
        r = r < 0 ? r : show_program(plan, json_text_at(program, "", ""), err);

    AUTO_FREE char *prefix = plan->interpreter ? prefix_of(plan, plan->interpreter) : NULL;
    for (size_t i = 0; r == 0 && i < json_array_size(plan->paths); i++) {
        const char *path = json_text_at(json_array_get(plan->paths, i), "", "");
        AUTO_FREE char *in_prefix = prefix ? xasprintf("%s/%s", prefix, path) : NULL;
        if (path[0] == '/' || in_prefix)
            r = show_matches(path[0] == '/' ? path : in_prefix, err);
    }
    return r;
}

static int cover_if_shown(const char *path, struct error *err)
{
    if (is_in_view(path) && mount("hidden", inside(path), "tmpfs", MS_RDONLY, "mode=0") < 0)
        return error_set(err, -errno, "hide %s", path);
    return 0;
}

int root_place_files(const struct root_plan *plan, const char *folder, struct error *err)
{
    AUTO_FREE char *runtime = xasprintf("%s/runtime", folder);
    AUTO_FREE char *tools = xasprintf("%s/tools", folder);
    int r = fs_make_folders(AT_FDCWD, runtime, 0755, err);
    if (r == 0)
        r = fs_make_folders(AT_FDCWD, tools, 0755, err);
    if (r < 0)
        return r;

    const char *name;
    json_t *value;
    json_object_foreach(plan->scripts, name, value) {
        AUTO_FREE char *path = xasprintf("%s/%s", runtime, name);
        r = write_new_file(path, 0755, slice_of(json_text_at(value, "", "")), err);
        if (r < 0)
            return r;
    }
    json_object_foreach(plan->programs, name, value) {
        AUTO_FREE char *path = xasprintf("%s/%s", tools, name);
        if (symlink(json_text_at(value, "", ""), path) < 0)
            return error_set(err, -errno, "link %s", path);
    }
    return 0;
}

static int furnish(struct error *err)
{
    int r = 0;
    for (const char *const *path = empty_folders; r == 0 && *path; path++)
        r = fs_make_folders(AT_FDCWD, inside(*path), 0755, err);
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(own_files); i++)
        r = put_file(own_files[i].path, slice_of(own_files[i].text), err);
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(links); i++)
        r = put_link(links[i].path, links[i].text, err);
    for (const char *const *path = system_files; r == 0 && *path; path++)
        r = copy_file(*path, err);
    return r;
}

static int mount_views(const struct root_plan *plan, struct error *err)
{
    int r = 0;
    for (const char *const *path = system_paths; r == 0 && *path; path++)
        r = show(*path, READ_ONLY, err);
    for (const char *const *path = devices; r == 0 && *path; path++)
        r = show(*path, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID, err);
    if (r == 0)
        r = show_toolchain(plan, err);
    if (r == 0 && plan->call_socket)
        r = bind_tree(AT_FDCWD, plan->call_socket, inside(ROOT_CALL_SOCKET), READ_ONLY, err);
    if (r == 0 && plan->runtime)
        r = bind_tree(AT_FDCWD, plan->runtime, inside(ROOT_RUNTIME), READ_ONLY, err);
    for (size_t i = 0; r == 0 && i < json_array_size(plan->hidden); i++)
        r = cover_if_shown(json_string_value(json_array_get(plan->hidden, i)), err);

    /* Without root, a new /proc can only be mounted where one shows. Each sandbox covers this. */
    return r < 0 ? r : show("/proc", 0, err);
}

static int move_in(struct error *err)
{
    /* This stacks the old root on the new one, from where it is then dropped. */
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return error_set(err, -errno, "change the root");
    return 0;
}

/* Only once we have moved in, when no link on the way can lead out to the machine. */
static int put_planned_links(const struct root_plan *plan, struct error *err)
{
    const char *path;
    json_t *target;
    json_object_foreach(plan->links, path, target) {
        int r = put_link(path, json_text_at(target, "", ""), err);
        if (r == -EEXIST || r == -EROFS)
            return error_say(err, r,
                             "the link %s would hide or change files that the runtime needs", path);
        if (r < 0)
            return r;
    }
    return 0;
}

static int seal(struct error *err)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    if (mount_setattr(AT_FDCWD, "/", 0, &change, sizeof change) < 0)
        return error_set(err, -errno, "make the root read-only");
    return 0;
}

int root_build(const struct root_plan *plan, struct error *err)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_set(err, -errno, "make a mount namespace");
    if (mount("root", plan->staging, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755") < 0 ||
        chdir(plan->staging) < 0)
        return error_set(err, -errno, "mount the new root");

    umask(022);
    int r = furnish(err);
    if (r == 0)
        r = root_place_files(plan, inside(ROOT_KAON), err);
    if (r == 0)
        r = mount_views(plan, err);
    if (r == 0)
        r = move_in(err);
    if (r == 0)
        r = put_planned_links(plan, err);
    return r < 0 ? r : seal(err);
}

int root_personalize(int64_t tmp_size, uid_t owner, int *ret_private, struct error *err)
{
    static const struct {
        const char *name, *target;
        uint64_t attributes;
    } parts[] = {
        {"secrets", "/secrets", MOUNT_ATTR_RDONLY},
        {"configs", "/configs", MOUNT_ATTR_RDONLY},
        {"shm", "/dev/shm", 0},
        {"tmp", "/tmp", 0},
    };

    if (mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, "hidepid=2") <
        0)
        return error_set(err, -errno, "mount /proc (a container may mask parts of it)");

    /* One file system holds all the parts, and the last of them covers it. */
    AUTO_FREE char *options = xasprintf("size=%" PRId64 ",nr_inodes=256k,mode=0755", tmp_size);
    if (mount("tmp", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, options) < 0)
        return error_set(err, -errno, "mount /tmp");
    AUTO_CLOSE int folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, -errno, "open /tmp");

    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        if (mkdirat(folder, parts[i].name, 0700) < 0 ||
            fchownat(folder, parts[i].name, owner, owner, 0) < 0)
            return error_set(err, -errno, "make %s", parts[i].target);
        int r = bind_tree(folder, parts[i].name, parts[i].target, parts[i].attributes, err);
        if (r < 0)
            return r;
    }
    *ret_private = take_fd(&folder);
    return 0;
}

static int visit(int pidfd, const int *trees, const struct root_graft *grafts, size_t count,
                 struct error *err)
{
    AUTO_CLOSE int namespace = open("/proc/thread-self/ns/mnt", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int folder = open(".", O_PATH | O_CLOEXEC);
    if (namespace < 0 || root < 0 || folder < 0)
        return error_set(err, -errno, "note the way back from the sandbox");

    /* Threads share their root and working folder until one asks for its own. */
    if (unshare(CLONE_FS) < 0 || setns(pidfd, CLONE_NEWNS) < 0)
        return error_set(err, -errno, "enter the sandbox");
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = attach(trees[i], grafts[i].target, err);

    if (setns(namespace, CLONE_NEWNS) < 0 || fchdir(root) < 0 || chroot(".") < 0 ||
        fchdir(folder) < 0)
        abort(); /* Every path would now lead into the sandbox. */
    return r;
}

int root_graft(int pidfd, const struct root_graft *grafts, size_t count, struct error *err)
{
    if (count > MOST_GRAFTS)
        return error_say(err, -E2BIG, "too many mounts for one visit");

    int trees[MOST_GRAFTS];
    size_t cloned = 0;
    int r = 0;
    for (; r >= 0 && cloned < count; cloned++) {
        const struct root_graft *graft = &grafts[cloned];
        r = clone_tree(AT_FDCWD, graft->source, graft->writable ? WRITABLE : READ_ONLY, err);
        trees[cloned] = r;
    }
    if (r >= 0)
        r = visit(pidfd, trees, grafts, count, err);
    while (cloned > 0)
        close_fd(&trees[--cloned]);
    return r;
}
