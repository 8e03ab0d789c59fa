#include "builder/local/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/random.h"
#include "base/text.h"
#include "builder/local/disk.h"
#include "builder/local/runner.h"

#define FOLDER BUILDS_FOLDER "/cache"
#define BUNDLE_PATH "bundles/%s.tar" /* the controller's, with which we share the data folder */

enum { MOST_TRIES = 10 };

/* -EAGAIN if the entry was removed while we waited for its lock. */
static int lock_entry(const char *path, int how)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat locked, present;
    if (fd < 0 || flock(fd, how) < 0 || fstat(fd, &locked) < 0 || stat(path, &present) < 0)
        return errno == ENOENT ? -EAGAIN : -errno;
    return locked.st_ino == present.st_ino ? take_fd(&fd) : -EAGAIN;
}

int cache_hold(const char *name, struct cache_hold *ret, struct error *err)
{
    AUTO_FREE char *path = xasprintf(FOLDER "/%s", name);
    int lock = -EAGAIN;
    for (int tries = 0; lock == -EAGAIN && tries < MOST_TRIES; tries++) {
        int r = fs_make_folders(AT_FDCWD, path, 0700, err);
        if (r < 0)
            return r;
        lock = lock_entry(path, LOCK_SH);
    }
    if (lock < 0)
        return error_set(err, lock, "lock %s", path);
    *ret = (struct cache_hold){xasprintf("%s/files", path), lock};
    return 0;
}

/* -1 if it is not on record. */
static int64_t recorded_size(int entry)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    int64_t size = -1;
    if (fs_read_file(entry, "size", 32, &text, &ignored) == 0)
        text_parse_number(buffer_slice(&text), &size);
    return size;
}

int64_t cache_size(const struct cache_hold *hold)
{
    int64_t size = recorded_size(hold->lock);
    return size >= 0 ? size : disk_usage(hold->files);
}

void cache_forget_size(const struct cache_hold *hold)
{
    unlinkat(hold->lock, "size", 0);
}

void cache_release(struct cache_hold *hold)
{
    if (!hold->files)
        return;
    futimens(hold->lock, NULL);
    close(hold->lock);
    free(take_ptr(&hold->files));
}

/* Trimming */

struct entry {
    char *path;
    struct timespec used;
    int64_t size;
};

/* Only the size of what nobody holds will stay true. */
static void record_size(const struct entry *entry)
{
    AUTO_CLOSE int lock = lock_entry(entry->path, LOCK_EX | LOCK_NB);
    struct stat status;
    if (lock < 0 || fstat(lock, &status) < 0 || status.st_mtim.tv_sec != entry->used.tv_sec ||
        status.st_mtim.tv_nsec != entry->used.tv_nsec)
        return;
    AUTO_CLOSE int file = openat(lock, "size", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file >= 0)
        dprintf(file, "%" PRId64, entry->size);
    futimens(lock, (struct timespec[]){entry->used, entry->used});
}

static struct entry inspect(const char *name)
{
    struct entry entry = {.path = xasprintf(FOLDER "/%s", name)};
    AUTO_CLOSE int folder = open(entry.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) < 0)
        return entry;

    entry.used = status.st_mtim;
    entry.size = recorded_size(folder);
    if (entry.size < 0) {
        entry.size = disk_usage(entry.path);
        record_size(&entry);
    }
    return entry;
}

static int compare_use(const void *a, const void *b)
{
    struct timespec one = ((const struct entry *)a)->used;
    struct timespec other = ((const struct entry *)b)->used;
    if (one.tv_sec != other.tv_sec)
        return one.tv_sec < other.tv_sec ? -1 : 1;
    return (one.tv_nsec > other.tv_nsec) - (one.tv_nsec < other.tv_nsec);
}

/* The entry's new path, from which it can be removed at leisure; NULL if it is held. */
static char *move_out(const char *path)
{
    AUTO_CLOSE int lock = lock_entry(path, LOCK_EX | LOCK_NB);
    AUTO_FREE char *name = random_hex(8);
    AUTO_FREE char *target = xasprintf(WORK_FOLDER "/%s", name);
    return lock >= 0 && rename(path, target) == 0 ? take_ptr(&target) : NULL;
}

static bool evict(const char *entry_path)
{
    AUTO_FREE char *path = move_out(entry_path);
    if (path)
        disk_remove(path);
    return path;
}

void cache_trim(int64_t limit)
{
    AUTO_FREE struct entry *entries = NULL;
    size_t count = 0;
    int64_t total = 0;
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, FOLDER);
    for (struct dirent *found; folder && (found = fs_next_entry(folder));) {
        struct entry entry = inspect(found->d_name);
        /* One that cannot fit must not push out all the others first. */
        if (entry.size > limit) {
            evict(entry.path);
            free(entry.path);
            continue;
        }
        entries = xrealloc(entries, count + 1, sizeof *entries);
        entries[count++] = entry;
        total += entry.size;
    }

    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_use);
    for (size_t i = 0; i < count; i++) {
        if (total > limit && evict(entries[i].path))
            total -= entries[i].size;
        free(entries[i].path);
    }
}

bool cache_drop_collected_layers(void)
{
    bool is_any_left = false;
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, FOLDER);
    for (struct dirent *found; folder && (found = fs_next_entry(folder));) {
        if (!slice_starts_with(slice_of(found->d_name), SLICE(CACHE_LAYER_PREFIX)))
            continue;
        AUTO_FREE char *bundle = xasprintf(BUNDLE_PATH, found->d_name + strlen(CACHE_LAYER_PREFIX));
        AUTO_FREE char *path = xasprintf(FOLDER "/%s", found->d_name);
        if (access(bundle, F_OK) == 0 || !evict(path))
            is_any_left = true;
    }
    return is_any_left;
}

void cache_drop_layers(void)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, FOLDER);
    for (struct dirent *found; folder && (found = fs_next_entry(folder));) {
        AUTO_FREE char *path = xasprintf(FOLDER "/%s", found->d_name);
        if (slice_starts_with(slice_of(found->d_name), SLICE(CACHE_LAYER_PREFIX)))
            free(move_out(path));
    }
}
