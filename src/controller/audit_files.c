#include "controller/audit_files.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#define FOLDER "audit"
#define SUFFIX ".jsonl"
#define LINE_START "{\"time\":\""
#define LARGEST_FILE (4 * MIB)
#define CLOCK_SKEW_MS MINUTE_MS /* between a controller and a shared volume */

enum { FEWEST_FILES = 8 };

struct file {
    char *path;
    int64_t size, written_ms;
};

struct files {
    struct file *items; /* the latest written first */
    size_t count;
};

static void files_release(struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}

static int latest_file_first(const void *left, const void *right)
{
    const struct file *a = left, *b = right;
    if (a->written_ms != b->written_ms)
        return a->written_ms < b->written_ms ? 1 : -1;
    return strcmp(b->path, a->path);
}

static int list_files(struct files *files, struct error *err)
{
    AUTO_FOLDER DIR *folder = opendir(FOLDER);
    if (!folder)
        return errno == ENOENT ? 0 : error_set(err, -errno, "open the folder " FOLDER);

    for (struct dirent *entry; (entry = fs_next_entry(folder));) {
        struct stat status;
        if (!text_equal(strrchr(entry->d_name, '.'), SUFFIX) ||
            fstatat(dirfd(folder), entry->d_name, &status, 0) < 0)
            continue;
        files->items = xrealloc(files->items, files->count + 1, sizeof *files->items);
        files->items[files->count++] = (struct file){
            .path = xasprintf(FOLDER "/%s", entry->d_name),
            .size = status.st_size,
            .written_ms = status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000,
        };
    }
    if (files->count)
        qsort(files->items, files->count, sizeof *files->items, latest_file_first);
    return 0;
}

/* Writing */

static int64_t file_limit(const struct audit_writer *writer)
{
    return MIN(writer->limit / FEWEST_FILES, LARGEST_FILE);
}

static int start_file(struct audit_writer *writer, struct error *err)
{
    CLEANUP(files_release) struct files files = {0};
    int r = fs_make_folders(AT_FDCWD, FOLDER, 0700, err);
    if (r == 0)
        r = list_files(&files, err);
    if (r < 0)
        return r;

    int64_t room = writer->limit - file_limit(writer);
    for (size_t i = 0; i < files.count; i++) {
        room -= files.items[i].size;
        if (room < 0)
            unlink(files.items[i].path);
    }
    snprintf(writer->path, sizeof writer->path, FOLDER "/%" PRId64 "-%.100s-%d" SUFFIX,
             clock_wall_ms(), writer->owner, getpid());
    writer->size = 0;
    return 0;
}

int audit_files_append(struct audit_writer *writer, struct slice lines, struct error *err)
{
    bool is_full = writer->size && writer->size + (int64_t)lines.length > file_limit(writer);
    int r = !*writer->path || is_full ? start_file(writer, err) : 0;
    if (r < 0)
        return r;

    /* Opened each time, since another controller or the operator may have removed it. */
    AUTO_CLOSE int fd = open(writer->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        r = error_set(err, -errno, "open %s", writer->path);
        *writer->path = '\0';
        return r;
    }
    off_t end = lseek(fd, 0, SEEK_END);
    r = fs_write_all(fd, lines);
    if (r == 0 && fdatasync(fd) < 0)
        r = -errno;
    if (r == 0) {
        writer->size = end + (int64_t)lines.length;
        return 0;
    }
    error_set(err, r, "write %s", writer->path);
    if (ftruncate(fd, end) < 0)
        *writer->path = '\0'; /* No record must follow half a line. */
    return r;
}

/* Searching */

struct find {
    int64_t time_ms;
    size_t order; /* in which they were found */
    json_t *record;
};

struct search {
    const struct audit_query *query;
    struct find *finds; /* with room for twice the limit */
    size_t count, found;
};

static int latest_find_first(const void *left, const void *right)
{
    const struct find *a = left, *b = right;
    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

static void keep_latest(struct search *search)
{
    qsort(search->finds, search->count, sizeof *search->finds, latest_find_first);
    while (search->count > (size_t)search->query->limit)
        json_decref(search->finds[--search->count].record);
}

/* The earliest time that is still of interest. */
static int64_t horizon_of(const struct search *search)
{
    bool has_enough = search->count == (size_t)search->query->limit;
    return has_enough ? search->finds[search->count - 1].time_ms : search->query->since_ms;
}

static int64_t time_of(struct slice line)
{
    struct slice rest = slice_skip(line, strlen(LINE_START));
    struct slice text = slice_split(&rest, '"');
    struct timestamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%.*s", SLICE_ARGS(text));
    int64_t ms;
    return timestamp_parse(stamp.text, &ms) == 0 ? ms : -1;
}

static bool may_hold(struct slice line, const char *wanted)
{
    return !wanted || memmem(line.data, line.length, wanted, strlen(wanted));
}

static bool holds(const json_t *record, const char *field, const char *wanted)
{
    return !wanted || text_equal(json_text_at(record, field, NULL), wanted);
}

/* Most lines of a long search are turned down before they are parsed. */
static void consider(struct search *search, struct slice line, int64_t horizon_ms)
{
    const struct audit_query *query = search->query;
    if (!may_hold(line, query->namespace) || !may_hold(line, query->token))
        return;
    int64_t time_ms = time_of(line);
    AUTO_JSON json_t *record = NULL;
    struct error ignored;
    if (time_ms < horizon_ms || time_ms >= query->before_ms ||
        json_parse(line, &record, &ignored) < 0)
        return;
    if (holds(record, "namespace", query->namespace) && holds(record, "token", query->token))
        search->finds[search->count++] = (struct find){time_ms, search->found++, take_ptr(&record)};
}

static int search_file(struct search *search, const char *path, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, 2 * LARGEST_FILE, &text, err);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    int64_t horizon_ms = horizon_of(search);
    size_t enough = search->count + (size_t)search->query->limit;
    for (size_t end = text.length; end > 0 && search->count < enough;) {
        const char *newline = memrchr(text.data, '\n', end - 1);
        size_t start = newline ? (size_t)(newline - text.data) + 1 : 0;
        consider(search, (struct slice){text.data + start, end - start}, horizon_ms);
        end = start;
    }
    keep_latest(search);
    return 0;
}

int audit_files_search(const struct audit_query *query, json_t **ret, struct error *err)
{
    AUTO_FREE struct find *finds = xcalloc(2 * (size_t)query->limit, sizeof *finds);
    struct search search = {query, finds};
    CLEANUP(files_release) struct files files = {0};
    int r = list_files(&files, err);
    for (size_t i = 0; r == 0 && i < files.count; i++)
        if (files.items[i].written_ms + CLOCK_SKEW_MS >= horizon_of(&search))
            r = search_file(&search, files.items[i].path, err);

    AUTO_JSON json_t *records = json_array();
    while (search.count)
        json_array_append_new(records, finds[--search.count].record);
    if (r == 0)
        *ret = take_ptr(&records);
    return r;
}
