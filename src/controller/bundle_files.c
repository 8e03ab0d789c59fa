#include "controller/bundle_files.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "model/patterns.h"

#define FOLDER "bundles"
#define INCOMING FOLDER "/incoming"

/* At most what a tar adds to each file: headers, a long name, padding. */
#define ARCHIVE_OVERHEAD (4 * KIB)

enum { ABANDONED_AFTER_SECONDS = 3600 };

/* A bundle that is being written. */
struct incoming {
    char path[sizeof INCOMING "/XXXXXX"];
    int fd;
};

static char *path_of(const char *digest)
{
    return xasprintf(FOLDER "/%s.tar", digest_hex(digest));
}

static int sync_folder(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || fsync(fd) < 0 ? -errno : 0;
}

/* Shared by those who put or touch a bundle, so that none is swept at that very moment. */
static int lock_folder(int how)
{
    int fd = open(FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        flock(fd, how);
    return fd;
}

static void remove_abandoned(void)
{
    AUTO_FOLDER DIR *entries = opendir(INCOMING);
    for (struct dirent *entry; entries && (entry = fs_next_entry(entries));) {
        struct stat status;
        if (fstatat(dirfd(entries), entry->d_name, &status, 0) == 0 &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
}

int bundle_files_prepare(bool is_shared, struct error *err)
{
    int r = 0;
    if (is_shared)
        remove_abandoned();
    else
        r = fs_remove_tree(AT_FDCWD, INCOMING, err);
    if (r == 0)
        r = fs_make_folders(AT_FDCWD, INCOMING, 0700, err);
    if (r < 0)
        return r;
    r = sync_folder(".");
    return r < 0 ? error_set(err, r, "write the data folder") : 0;
}

int bundle_files_open_scratch(int *ret_fd, struct error *err)
{
    return fs_open_temporary(INCOMING, ret_fd, err);
}

static int open_incoming(struct incoming *incoming, struct error *err)
{
    text_copy(incoming->path, sizeof incoming->path, INCOMING "/XXXXXX");
    incoming->fd = mkostemp(incoming->path, O_CLOEXEC);
    return incoming->fd < 0 ? error_set(err, -errno, "create a file in " INCOMING) : 0;
}

int bundle_files_name_scratch(int *ret_fd, char **ret_path, struct error *err)
{
    struct incoming incoming;
    int r = open_incoming(&incoming, err);
    if (r < 0)
        return r;
    *ret_fd = incoming.fd;
    *ret_path = xstrdup(incoming.path);
    return 0;
}

int64_t bundle_files_largest_archive(const struct settings *settings)
{
    return settings->max_bundle + (settings->max_bundle_files + 4) * ARCHIVE_OVERHEAD;
}

static void close_incoming(struct incoming *incoming)
{
    if (incoming->fd >= 0 && incoming->path[0])
        unlink(incoming->path);
    close_fd(&incoming->fd);
}
#define AUTO_INCOMING CLEANUP(close_incoming)

/* Replacing a bundle that is there already also mends one that has been damaged. */
static int keep(struct incoming *incoming, const struct digest *digest, struct error *err)
{
    AUTO_FREE char *path = path_of(digest->text);
    if (fsync(incoming->fd) < 0)
        return error_set(err, -errno, "write %s", path);

    AUTO_CLOSE int lock = lock_folder(LOCK_SH);
    if (futimens(incoming->fd, NULL) < 0 || rename(incoming->path, path) < 0)
        return error_set(err, -errno, "write %s", path);
    incoming->path[0] = '\0';
    close_fd(&lock);

    int r = sync_folder(FOLDER);
    return r < 0 ? error_set(err, r, "write %s", path) : 0;
}

int bundle_files_add(int archive, const struct bundle_limits *limits, struct digest *ret_digest,
                     int64_t *ret_size, struct error *err)
{
    AUTO_INCOMING struct incoming incoming;
    struct digest digest;
    int r = open_incoming(&incoming, err);
    if (r == 0)
        r = bundle_pack_archive(archive, limits, incoming.fd, err);
    if (r == 0)
        r = digest_file(incoming.fd, &digest, err);
    if (r == 0)
        r = keep(&incoming, &digest, err);
    if (r < 0)
        return r;
    *ret_digest = digest;
    *ret_size = lseek(incoming.fd, 0, SEEK_END);
    return 0;
}

int bundle_files_put(const struct digest *digest, int (*fill)(int fd, struct error *err, void *arg),
                     void *arg, struct error *err)
{
    AUTO_INCOMING struct incoming incoming;
    int r = open_incoming(&incoming, err);
    if (r == 0)
        r = fill(incoming.fd, err, arg);
    return r < 0 ? r : keep(&incoming, digest, err);
}

int bundle_files_open(const char *digest, int *ret_fd, int64_t *ret_size, struct error *err)
{
    AUTO_FREE char *path = path_of(digest);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_say(err, -ENOENT, "no bundle %s has been uploaded", digest);

    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(err, -errno, "open %s", path);
    *ret_fd = take_fd(&fd);
    *ret_size = status.st_size;
    return 0;
}

void bundle_files_touch(const char *digest)
{
    AUTO_FREE char *path = path_of(digest);
    AUTO_CLOSE int lock = lock_folder(LOCK_SH);
    utimensat(AT_FDCWD, path, NULL, 0);
}

/* Returns the bytes that it has removed, or -1. */
static int64_t remove_if_garbage(const char *digest, bundle_verdict_fn *is_garbage, void *arg)
{
    AUTO_FREE char *path = path_of(digest);
    /* While it is open its blocks stay, so the slow part comes after the lock has gone. */
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int lock = lock_folder(LOCK_EX);
    struct stat status;
    if (stat(path, &status) < 0)
        return -1;
    int64_t touched_ms = status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000;
    return is_garbage(digest, touched_ms, arg) && unlink(path) == 0 ? status.st_size : -1;
}

struct bundle_sweep bundle_files_sweep(const struct map *named, bundle_verdict_fn *is_garbage,
                                       void *arg)
{
    struct bundle_sweep removed = {0};
    AUTO_FOLDER DIR *entries = opendir(FOLDER);
    for (struct dirent *entry; entries && (entry = fs_next_entry(entries));) {
        AUTO_FREE char *digest =
            xasprintf(DIGEST_PREFIX "%.*s", (int)strcspn(entry->d_name, "."), entry->d_name);
        if (!digest_is_valid(digest) || map_get(named, slice_of(digest)))
            continue;
        int64_t bytes = remove_if_garbage(digest, is_garbage, arg);
        removed.count += bytes >= 0;
        removed.bytes += MAX(bytes, 0);
    }
    return removed;
}

static const char *const step_names[] = {"libraries", "dependencies", "compile"};

struct step_search {
    const json_t *build;
    bool applies[ARRAY_LEN(step_names)];
};

static void try_steps_on(const char *path, bool program, void *arg)
{
    (void)program;
    struct step_search *search = arg;
    for (size_t i = 0; i < ARRAY_LEN(step_names); i++) {
        const json_t *step = json_object_get(search->build, step_names[i]);
        const json_t *when = json_object_get(step, "when");
        if (step && !search->applies[i])
            search->applies[i] = !when || patterns_match(when, path);
    }
}

static int find_steps(struct bundle_job *job, int bundle)
{
    struct step_search search = {job->build};
    int r = job->build ? bundle_list(bundle, try_steps_on, &search, &job->error) : 0;
    for (size_t i = 0; i < ARRAY_LEN(step_names); i++)
        if (search.applies[i])
            json_array_append_new(job->steps, json_string(step_names[i]));
    return r;
}

static int pack_text(struct bundle_job *job)
{
    AUTO_INCOMING struct incoming incoming;
    int r = open_incoming(&incoming, &job->error);
    if (r == 0)
        r = bundle_pack_text(job->subject, slice_of(job->text), incoming.fd, &job->error);
    if (r == 0)
        r = digest_file(incoming.fd, &job->digest, &job->error);
    if (r == 0)
        r = find_steps(job, incoming.fd);
    return r == 0 && job->keep ? keep(&incoming, &job->digest, &job->error) : r;
}

static int check_exists(struct bundle_job *job)
{
    AUTO_CLOSE int fd = -1;
    int64_t size;
    bundle_files_touch(job->subject);
    int r = bundle_files_open(job->subject, &fd, &size, &job->error);
    if (r < 0)
        return r == -ENOENT ? -EINVAL : r;

    /* A damaged bundle is reported, as such, by whoever checks its digest. */
    find_steps(job, fd);
    return 0;
}

void bundle_job_run(void *arg)
{
    struct bundle_job *job = arg;
    job->digest = (struct digest){0};
    json_decref(job->steps);
    job->steps = json_array();
    job->result = job->text ? pack_text(job) : check_exists(job);
}

void bundle_job_release(struct bundle_job *job)
{
    free(job->subject);
    free(job->text);
    json_decref(job->build);
    json_decref(job->steps);
}
