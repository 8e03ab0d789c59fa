/* kaon backup and kaon restore. */
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/colour.h"
#include "cli/data_folder.h"
#include "cli/logins.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/throwaway.h"
#include "controller/backup_format.h"

/* The server is silent while it gathers a backup, and while it takes one in. */
#define PATIENCE_MS HOUR_MS

enum { TAR_HEADER = 512 };

/* "2 functions, 5 revisions, 3 bundles". The caller frees it. */
static char *describe_contents(const json_t *manifest)
{
    struct buffer text = {0};
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        int64_t count = json_int_at(json_at(manifest, "objects"), kind->plural, 0);
        if (count > 0)
            buffer_printf(&text, "%s, ", counted(count, kind->singular).text);
    }
    buffer_printf(&text, "%s and the queue",
                  counted(json_int_at(manifest, "bundles", 0), "bundle").text);
    return buffer_take(&text);
}

/* Backing up */

struct download {
    const char *name; /* for messages */
    int file;
    char *path, *draft_path; /* NULL unless it is a plain file that is to be replaced */
    int64_t size;
    struct buffer head; /* enough for the manifest, which comes first */
    int write_error;
};

/* A signal handler can be told nothing else. */
static const char *volatile draft_to_remove;

static void on_stop_signal(int number)
{
    if (draft_to_remove)
        unlink(draft_to_remove);
    signal(number, SIG_DFL);
    raise(number);
}

static void release_download(struct download *download)
{
    if (download->draft_path)
        unlink(download->draft_path);
    draft_to_remove = NULL;
    close_fd(&download->file);
    buffer_release(&download->head);
    free(download->draft_path);
    free(download->path);
}

static int open_draft(struct download *download, const char *path, struct error *err)
{
    static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

    download->path = realpath(path, NULL) ?: xstrdup(path);
    AUTO_FREE char *draft_path = xasprintf("%s.partial-XXXXXX", download->path);
    download->file = mkostemp(draft_path, O_CLOEXEC);
    if (download->file < 0)
        return error_set(err, -errno, "create %s", path);
    draft_to_remove = download->draft_path = take_ptr(&draft_path);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        if (signal(stop_signals[i], on_stop_signal) == SIG_IGN)
            signal(stop_signals[i], SIG_IGN);
    return 0;
}

static int open_download(struct download *download, const char *path, struct error *err)
{
    struct stat status;
    bool is_stdout = text_equal(path, "-");
    download->name = is_stdout ? "standard output" : path;
    if (is_stdout && isatty(STDOUT_FILENO))
        return usage_error(err, "a backup is not for a terminal: name a file, or redirect it");
    if (!is_stdout && (stat(path, &status) < 0 || S_ISREG(status.st_mode)))
        return open_draft(download, path, err);

    download->file = is_stdout ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
    return download->file < 0 ? error_set(err, -errno, "open %s", download->name) : 0;
}

static int save_piece(struct slice bytes, void *arg)
{
    struct download *download = arg;
    if (download->head.length < TAR_HEADER + BACKUP_LARGEST_MANIFEST)
        buffer_append(&download->head, bytes);
    download->size += (int64_t)bytes.length;
    return download->write_error = fs_write_all(download->file, bytes);
}

static int put_in_place(struct download *download, struct error *err)
{
    if (fsync(download->file) < 0 || rename(download->draft_path, download->path) < 0)
        return error_set(err, -errno, "write %s", download->name);
    draft_to_remove = NULL;
    free(take_ptr(&download->draft_path));

    AUTO_CLOSE int folder = open(dirname(download->path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && fsync(folder) < 0 && errno != EINVAL)
        return error_set(err, -errno, "write %s", download->name);
    return 0;
}

static void report_backup(const struct download *download, const json_t *manifest)
{
    AUTO_FREE char *contents = describe_contents(manifest);
    note("wrote %s to %s: %s", size_format(download->size).text, download->name, contents);
    note("It has the keys to every secret, so keep it as safe as those. Logs and tokens are not in "
         "it.");
    size_t i;
    const json_t *lost;
    json_array_foreach(json_at(manifest, "lostBundles"), i, lost)
        note_error("the bundle %s is missing or damaged on the server, and was left out",
                   json_text_at(lost, "", ""));
}

static int back_up(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    CLEANUP(release_download) struct download download = {.file = -1};
    struct client_request request = {
        .path = "/v1/backup", .timeout_ms = PATIENCE_MS, .on_data = save_piece};
    int r = open_download(&download, arguments->words[0], err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0)
        r = session_call(session, &request, &download, NULL, err);
    if (download.write_error < 0)
        return error_set(err, download.write_error, "write %s", download.name);
    if (r < 0)
        return download.size ? error_wrap(err, r, "the backup was cut off") : r;

    struct slice text = slice_skip(buffer_slice(&download.head), TAR_HEADER);
    AUTO_JSON json_t *manifest = NULL;
    if (json_parse(slice_split(&text, '\n'), &manifest, err) < 0 || !json_at(manifest, "format"))
        return error_say(err, -EPROTO, "the reply is not a backup: does $KAON_URL name the API?");
    r = download.path ? put_in_place(&download, err) : 0;
    if (r == 0)
        report_backup(&download, manifest);
    return r;
}

static const struct flag backup_flags[] = {DATA_FLAG, {0}};

const struct command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .least_words = 1,
    .most_words = 1,
    .summary = "Save everything that a server holds in one archive",
    .details = "That is every namespace's objects and code, the keys, and the queue with its dead\n"
               "letters, but no logs or tokens. The server goes on serving. FILE may be - for\n"
               "standard output.",
    .example = "kaon backup kaon.tar",
    .flags = {backup_flags},
    .run = back_up,
};

/* Restoring */

/* These go to the server that a restore starts, if it must. */
static const struct flag own_server_flags[] = {
    {"store", "URL", "With no server running: as for kaon serve"},
    {"queue", "URL", "With no server running: as for kaon serve"},
    {"settings", "FILE", "With no server running: as for kaon serve"},
    {0},
};

static int copy_stream(int source, int target)
{
    char block[64 * KIB];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(source, block, sizeof block))) != 0;) {
        int r = got < 0 ? -errno : fs_write_all(target, (struct slice){block, (size_t)got});
        if (r < 0)
            return r;
    }
    return 0;
}

/* An upload must know its length, so what comes from a pipe is saved first. */
static int open_archive(const char *path, int *ret_fd, struct error *err)
{
    bool is_stdin = text_equal(path, "-");
    if (is_stdin && isatty(STDIN_FILENO))
        return usage_error(err, "standard input is a terminal: name the backup's file");
    AUTO_CLOSE int file = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return error_set(err, -errno, "open %s", path);
    if (S_ISDIR(status.st_mode))
        return error_say(err, -EISDIR, "%s is a folder, not a file from \"kaon backup\"", path);
    if (S_ISREG(status.st_mode)) {
        *ret_fd = take_fd(&file);
        return 0;
    }

    AUTO_CLOSE int copy = -1;
    int r = fs_open_temporary(NULL, &copy, err);
    if (r < 0)
        return r;
    r = copy_stream(file, copy);
    if (r < 0)
        return error_set(err, r, "copy the backup to %s", fs_temporary_folder());
    *ret_fd = take_fd(&copy);
    return 0;
}

/* *ret is NULL if there is a server to talk to. Else the caller frees it. */
static int find_unserved_folder(const struct arguments *arguments, char **ret, struct error *err)
{
    *ret = NULL;
    AUTO_JSON json_t *remote = NULL;
    int r = logins_choose(arguments, &remote, err);
    if (r < 0 || remote)
        return r;
    AUTO_FREE char *data_dir = NULL;
    r = data_folder_find(arguments, &data_dir, err);
    if (r == 0 && !session_await_local(data_dir))
        *ret = take_ptr(&data_dir);
    return r;
}

static int start_own_server(const struct arguments *arguments, const char *data_dir,
                            struct throwaway *ret, struct error *err)
{
    const char *flags[16] = {"--api-only", "--api", "127.0.0.1:0", "--listen", "127.0.0.1:0"};
    char names[ARRAY_LEN(own_server_flags)][16];
    const char **next = flags;
    while (*next)
        next++;
    for (size_t i = 0; own_server_flags[i].name; i++) {
        const char *value = arguments_value(arguments, own_server_flags[i].name, NULL);
        snprintf(names[i], sizeof names[i], "--%s", own_server_flags[i].name);
        if (value) {
            *next++ = names[i];
            *next++ = value;
        }
    }
    return throwaway_start_on(data_dir, flags, EXIT_FAILURE, ret, err);
}

static int find_server(const struct arguments *arguments, struct throwaway *ret_own,
                       struct error *err)
{
    AUTO_FREE char *data_dir = NULL;
    int r = find_unserved_folder(arguments, &data_dir, err);
    if (r < 0)
        return r;
    if (data_dir)
        return start_own_server(arguments, data_dir, ret_own, err);
    for (const struct flag *flag = own_server_flags; flag->name; flag++)
        if (arguments_has(arguments, flag->name))
            return usage_error(err, "--%s is only for a data folder on which no server is running",
                               flag->name);
    return 0;
}

static void report_restore(const json_t *outcome)
{
    const json_t *manifest = json_at(outcome, "backup");
    AUTO_FREE char *contents = describe_contents(manifest);
    print("restored the backup of %s: %s", json_text_at(manifest, "takenAt", "?"), contents);
    size_t i;
    const json_t *notice;
    json_array_foreach(json_at(outcome, "notices"), i, notice)
        note_error("%s", json_text_at(notice, "", ""));
}

static int restore(const struct arguments *arguments, struct error *err)
{
    AUTO_CLOSE int archive = -1;
    CLEANUP(throwaway_stop) struct throwaway own_server = {0};
    AUTO_SESSION struct session *session = NULL;
    const json_t *server;
    int r = open_archive(arguments->words[0], &archive, err);
    if (r == 0)
        r = find_server(arguments, &own_server, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    /* The keys go to nothing but an API that takes the token. */
    if (r == 0)
        r = session_server(session, &server, err);
    if (r < 0)
        return r;

    struct client_request request = {
        .method = "POST",
        .path = "/v1/restore",
        .file = &archive,
        .content_type = "application/x-tar",
        .timeout_ms = PATIENCE_MS,
    };
    AUTO_JSON json_t *outcome = NULL;
    r = session_call(session, &request, NULL, &outcome, err);
    if (r == -ECONNRESET || r == -ETIMEDOUT)
        return error_wrap(err, r, "the restore may be unfinished; run it again");
    if (r < 0)
        return r;

    report_restore(outcome);
    if (own_server.data_dir) {
        note("Start the server on %s with \"kaon serve\".", own_server.data_dir);
        return 0;
    }
    /* All is stored, so a router that lags is no failure. */
    if (session_sync(session, err) < 0)
        note_error("%s", err->message);
    note("Functions are being loaded; \"kaon status\" shows how that goes.");
    return 0;
}

const struct command restore_command = {
    .name = "restore",
    .operands = "FILE",
    .least_words = 1,
    .most_words = 1,
    .summary = "Fill an empty server from a backup",
    .details =
        "The server may be one machine or a cluster, whichever the backup came from. If none\n"
        "is running on the data folder, the folder is filled, and no function or trigger\n"
        "runs. FILE may be compressed, or - for standard input.",
    .example = "kaon restore kaon.tar",
    .flags = {backup_flags, own_server_flags},
    .run = restore,
};
