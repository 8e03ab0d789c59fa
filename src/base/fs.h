/* fs.h: whole files and folders. These block: on a loop, keep them to /proc, cgroups and tmpfs.
 * Each dir is a folder's descriptor or AT_FDCWD. */
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include "base/buffer.h"
#include "base/error.h"

/* Returns 0 or a negative errno. */
int fs_write_all(int fd, struct slice bytes);

/* Copies from one file's offset to its end. Returns 0 or a negative errno. */
int fs_copy(int source, int target);

/* Both append to out; -EFBIG past limit bytes. */
int fs_read_all(int fd, size_t limit, struct buffer *out, struct error *err);
int fs_read_file(int dir, const char *path, size_t limit, struct buffer *out, struct error *err);

/* One write to a file that exists, as /proc and cgroups want it. */
int fs_write_control(int dir, const char *path, const char *text, struct error *err);

/* Replaces the file whole or not at all, and returns once it is on disk. */
int fs_replace_file(int dir, const char *path, mode_t mode, struct slice bytes, struct error *err);

/* Opens a new file with no name, which goes when it is closed. folder may be NULL for $TMPDIR. */
int fs_open_temporary(const char *folder, int *ret_fd, struct error *err);

/* The folder for temporary files: $TMPDIR, or /tmp. */
const char *fs_temporary_folder(void);

/* Makes the folder and those above it that are missing. */
int fs_make_folders(int dir, const char *path, mode_t mode, struct error *err);

/* Removes a file or a folder with all that it holds, following no link. Absent is no error. */
int fs_remove_tree(int dir, const char *path, struct error *err);

/* NULL with errno set on failure. Does not follow a final link. */
DIR *fs_open_folder(int dir, const char *path);

/* The next entry other than . and .., or NULL. */
struct dirent *fs_next_entry(DIR *folder);

void fs_close_folder(DIR **folder);
#define AUTO_FOLDER CLEANUP(fs_close_folder)

/* Both follow links. */
bool fs_is_folder(const char *path);
bool fs_is_program(const char *path);

/* Whether path is folder or lies below it. Both are absolute and resolved. */
bool fs_path_within(const char *path, const char *folder);
