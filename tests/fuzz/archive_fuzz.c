/* Zips and tars, on their way to a bundle and out of it. Checksums would stop most changes to an
 * archive at the door, so an input whose first line is "tar" or "zip" only describes one:
 *
 *     f PATH CONTENTS      a file; with x for f, an executable one
 *     d PATH               a folder
 *     l PATH TARGET        a link; with h for l, a hard one
 *     p PATH               a pipe */
#include <archive.h>
#include <archive_entry.h>
#include <sys/mman.h>

#include "base/digest.h"
#include "bundle/bundle.h"
#include "scratch.h"

static const struct bundle_limits limits = {.bytes = 256 * KIB, .files = 100};

/* The linker sends here every call by which unpacking writes, so an escape is caught before it
 * happens. */

static const char *confines; /* NULL unless unpacking */
static int writes;

static void require_within(const char *folder, const char *path)
{
    AUTO_FREE char *resolved = realpath(path, NULL);
    REQUIRE(!resolved || fs_path_within(resolved, folder));
}

static void check_write(const char *path, bool follows_path)
{
    if (!confines)
        return;
    writes++;
    AUTO_FREE char *whole = xasprintf("%s/%s", path[0] == '/' ? "" : confines, path);
    if (follows_path)
        require_within(confines, whole);

    /* Whatever exists already is not made again. */
    struct stat status;
    if (lstat(whole, &status) == 0)
        return;
    for (size_t length = strlen(whole); whole[length - 1] == '/';)
        whole[--length] = '\0';
    strrchr(whole, '/')[1] = '\0';
    require_within(confines, whole);
}

int real_openat(int dir, const char *path, int flags, mode_t mode) REAL(openat64);
int checked_openat(int dir, const char *path, int flags, mode_t mode) WRAPPER(openat64);
int checked_openat(int dir, const char *path, int flags, mode_t mode)
{
    REQUIRE(!confines || flags & O_EXCL);
    check_write(path, false);
    return real_openat(dir, path, flags, mode);
}

int real_mkdirat(int dir, const char *path, mode_t mode) REAL(mkdirat);
int checked_mkdirat(int dir, const char *path, mode_t mode) WRAPPER(mkdirat);
int checked_mkdirat(int dir, const char *path, mode_t mode)
{
    check_write(path, false);
    return real_mkdirat(dir, path, mode);
}

int real_symlinkat(const char *target, int dir, const char *path) REAL(symlinkat);
int checked_symlinkat(const char *target, int dir, const char *path) WRAPPER(symlinkat);
int checked_symlinkat(const char *target, int dir, const char *path)
{
    check_write(path, false);
    return real_symlinkat(target, dir, path);
}

int real_fchmodat(int dir, const char *path, mode_t mode, int flags) REAL(fchmodat);
int checked_fchmodat(int dir, const char *path, mode_t mode, int flags) WRAPPER(fchmodat);
int checked_fchmodat(int dir, const char *path, mode_t mode, int flags)
{
    check_write(path, true);
    return real_fchmodat(dir, path, mode, flags);
}

/* Making the archive */

static void write_entry(struct archive *archive, struct slice line)
{
    struct slice word = slice_split(&line, ' '), name = slice_split(&line, ' ');
    char kind = word.length ? word.data[0] : 'f';
    AUTO_FREE char *path = xasprintf("%.*s", SLICE_ARGS(name));
    AUTO_FREE char *target = xasprintf("%.*s", SLICE_ARGS(line));

    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | (kind == 'x' ? 04777 : 0600));
    if (kind == 'd') {
        archive_entry_set_filetype(entry, AE_IFDIR);
    } else if (kind == 'p') {
        archive_entry_set_filetype(entry, AE_IFIFO);
    } else if (kind == 'l') {
        archive_entry_set_filetype(entry, AE_IFLNK);
        archive_entry_set_symlink(entry, target);
    } else if (kind == 'h') {
        archive_entry_set_hardlink(entry, target);
    } else {
        archive_entry_set_size(entry, (int64_t)line.length);
    }
    if (*path && archive_write_header(archive, entry) >= ARCHIVE_WARN && archive_entry_size(entry))
        archive_write_data(archive, line.data, line.length);
    archive_entry_free(entry);
}

/* False if the input is no description. */
static bool write_described(struct slice input, int fd)
{
    struct slice format = slice_split(&input, '\n');
    bool is_zip = slice_equal(format, SLICE("zip"));
    if (!is_zip && !slice_equal(format, SLICE("tar")))
        return false;

    struct archive *archive = archive_write_new();
    archive_write_set_format(archive, is_zip ? ARCHIVE_FORMAT_ZIP : ARCHIVE_FORMAT_TAR_GNUTAR);
    archive_write_set_options(archive, "zip:compression=store");
    REQUIRE(archive_write_open_fd(archive, fd) == ARCHIVE_OK);
    while (input.length)
        write_entry(archive, slice_split(&input, '\n'));
    archive_write_free(archive);
    return true;
}

/* The promises */

static void require_inward(const char *path, bool is_program, void *folder)
{
    (void)is_program;
    AUTO_FREE char *whole = xasprintf("%s/%s", (const char *)folder, path);
    struct stat status;
    REQUIRE(lstat(whole, &status) == 0 && !(status.st_mode & (S_ISUID | S_ISGID)));
    require_within(folder, whole);
}

/* Anything may be tried, but only a bundle has to unpack. */
static void unpack(int archive, bool is_bundle)
{
    AUTO_FREE char *folder = xasprintf("%s/code", scratch_folder());
    REQUIRE(mkdir(folder, 0700) == 0);
    AUTO_CLOSE int dir = open(folder, O_RDONLY | O_DIRECTORY);
    struct error err;
    confines = folder;
    writes = 0;
    int r = bundle_unpack_checked(archive, dir, &err);
    confines = NULL;

    if (is_bundle) {
        REQUIRE(r == 0 && writes > 1);
        REQUIRE(bundle_list(archive, require_inward, folder, &err) == 0);
    }
    REQUIRE(fs_remove_tree(AT_FDCWD, folder, &err) == 0);
}

static void check_repacking(int bundle)
{
    AUTO_CLOSE int again = memfd_create("again", 0);
    struct digest first, second;
    struct error err;
    REQUIRE(bundle_pack_archive(bundle, &limits, again, &err) == 0);
    REQUIRE(digest_file(bundle, &first, &err) == 0 && digest_file(again, &second, &err) == 0);
    REQUIRE_SAME(slice_of(first.text), slice_of(second.text));
}

bool fuzz_target(struct slice input)
{
    AUTO_CLOSE int archive = memfd_create("archive", 0), bundle = memfd_create("bundle", 0);
    /* Unpacking has no limit of its own, so it is not given what may be compressed. */
    if (write_described(input, archive))
        unpack(archive, false);
    else
        REQUIRE(fs_write_all(archive, input) == 0);

    struct error err;
    int r = bundle_pack_archive(archive, &limits, bundle, &err);
    REQUIRE(r == 0 || r == -EINVAL || r == -EFBIG);
    if (r < 0)
        return false;
    check_repacking(bundle);
    unpack(bundle, true);
    return true;
}
