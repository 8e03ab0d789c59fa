#include "sandbox/chroot.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/fs.h"

static bool is_same_place(const struct statx *a, const struct statx *b)
{
    return a->stx_mnt_id == b->stx_mnt_id && a->stx_ino == b->stx_ino;
}

static int locate_root(struct statx *ret)
{
    return statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, ret);
}

/* To enter one's own mount namespace is to go to its real root. */
static int go_to_real_root(void)
{
    AUTO_CLOSE int namespace = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    return namespace < 0 ? -1 : setns(namespace, CLONE_NEWNS);
}

/* A child finds out, so that this process stays where it is. */
static bool is_in_chroot(void)
{
    pid_t child = fork();
    if (child == 0) {
        struct statx own, real;
        bool knows = locate_root(&own) == 0 && go_to_real_root() == 0 && locate_root(&real) == 0;
        _exit(knows && !is_same_place(&own, &real));
    }
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return WIFEXITED(status) && WEXITSTATUS(status) == 1;
}

static int pivot_to(int folder, struct error *err)
{
    unsigned whole = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH;
    AUTO_CLOSE int tree = open_tree(folder, "", whole);
    if (tree < 0 ||
        move_mount(tree, "", folder, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
        return error_set(err, -errno, "make a mount of the chroot");

    /* This stacks the old root on the new one, from where it is then dropped. */
    if (fchdir(tree) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return error_set(err, -errno, "make the chroot the real root");
    return 0;
}

int chroot_make_real(struct error *err)
{
    if (geteuid() != 0 || !is_in_chroot())
        return 0;

    AUTO_FREE char *here = getcwd(NULL, 0);
    if (unshare(CLONE_NEWNS) < 0)
        return error_set(err, -errno, "make a mount namespace");
    AUTO_CLOSE int folder = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || go_to_real_root() < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_set(err, -errno, "keep the chroot's mounts from the rest of the machine");

    int r = pivot_to(folder, err);
    if (r < 0)
        return r;
    if (chdir(here ?: "/") < 0)
        return error_set(err, -errno, "return to the working folder");
    return 1;
}
