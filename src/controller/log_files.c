#include "controller/log_files.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"

#define LARGEST_SEGMENT (256 * KIB)
#define SUFFIX ".ndjson"

/* Every stored line starts so, and its text comes last, so filters need not parse it. */
#define TIME_LEAD "{\"time\":\""

enum { SEGMENTS_IN_A_LOG = 8, LONGEST_LABEL = 128 };

/* Few enough for an offset to fit a segment's name, and to be exact in JavaScript. */
enum { OFFSETS_IN_A_MS = 1000 };

struct segment {
    struct log *log;
    struct list_node in_log, by_age;
    int64_t start, size;
    int64_t written_ns; /* only for ordering those found on disk */
    bool open;          /* one found on disk may end in half a line, so it gets no more */
};

struct log {
    char *uid;
    struct list segments;
    int64_t size, end;
};

struct log_files {
    char *folder;
    struct log_limits limits;
    struct map logs;    /* by uid */
    struct list by_age; /* all segments, by their last write */
    int64_t size;
};

static int64_t segment_size(const struct log_limits *limits)
{
    int64_t smaller = MIN(limits->function_bytes, limits->total_bytes);
    return MIN(smaller / SEGMENTS_IN_A_LOG, LARGEST_SEGMENT);
}

static char *segment_path(const struct log_files *files, const struct segment *segment)
{
    return xasprintf("%s/%s/%016" PRId64 SUFFIX, files->folder, segment->log->uid, segment->start);
}

/* Bookkeeping */

struct log_files *log_files_new(const char *folder, const struct log_limits *limits)
{
    struct log_files *files = xmalloc(sizeof *files);
    *files = (struct log_files){.folder = xstrdup(folder), .limits = *limits};
    return files;
}

static struct log *obtain_log(struct log_files *files, const char *uid)
{
    struct log *log = map_get(&files->logs, slice_of(uid));
    if (!log) {
        log = xcalloc(1, sizeof *log);
        log->uid = xstrdup(uid);
        map_put(&files->logs, slice_of(uid), log);
    }
    return log;
}

static struct segment *add_segment(struct log_files *files, struct log *log, int64_t start)
{
    struct segment *segment = xmalloc(sizeof *segment);
    *segment = (struct segment){.log = log, .start = start};
    list_append(&log->segments, &segment->in_log);
    list_append(&files->by_age, &segment->by_age);
    return segment;
}

static void grow_segment(struct log_files *files, struct segment *segment, int64_t bytes)
{
    segment->size += bytes;
    segment->log->size += bytes;
    segment->log->end = MAX(segment->log->end, segment->start + segment->size);
    files->size += bytes;
}

static void forget_segment(struct log_files *files, struct segment *segment)
{
    segment->log->size -= segment->size;
    files->size -= segment->size;
    list_remove(&segment->in_log);
    list_remove(&segment->by_age);
    free(segment);
}

static void forget_log(struct log_files *files, struct log *log)
{
    LIST_FOR_EACH(segment, &log->segments, struct segment, in_log)
        forget_segment(files, segment);
    map_remove(&files->logs, slice_of(log->uid));
    free(log->uid);
    free(log);
}

void log_files_free(struct log_files *files)
{
    MAP_FOR_EACH(entry, &files->logs)
        forget_log(files, entry->value);
    map_release(&files->logs);
    free(files->folder);
    free(files);
}

/* Making room */

static void delete_oldest(struct log_files *files, struct log *log)
{
    struct segment *segment = LIST_FIRST(&log->segments, struct segment, in_log);
    AUTO_FREE char *path = segment_path(files, segment);
    unlink(path);
    forget_segment(files, segment);
}

static void make_room(struct log_files *files, struct log *log, int64_t bytes)
{
    while (log->segments.first && log->size + bytes > files->limits.function_bytes)
        delete_oldest(files, log);
    while (files->by_age.first && files->size + bytes > files->limits.total_bytes)
        delete_oldest(files, LIST_FIRST(&files->by_age, struct segment, by_age)->log);
}

void log_files_remove(struct log_files *files, const char *uid)
{
    AUTO_FREE char *path = xasprintf("%s/%s", files->folder, uid);
    struct error err;
    if (fs_remove_tree(AT_FDCWD, path, &err) < 0)
        log_warning("%s", err.message);

    struct log *log = map_get(&files->logs, slice_of(uid));
    if (log)
        forget_log(files, log);
}

/* Taking stock */

static void load_log(struct log_files *files, const char *uid)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", files->folder, uid);
    struct log *log = obtain_log(files, uid);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
        char *suffix;
        int64_t start = strtoll(entry->d_name, &suffix, 10);
        struct stat status;
        if (!text_equal(suffix, SUFFIX) || stat(path, &status) < 0)
            continue;
        struct segment *segment = add_segment(files, log, start);
        segment->written_ns = status.st_mtim.tv_sec * (int64_t)1e9 + status.st_mtim.tv_nsec;
        grow_segment(files, segment, status.st_size);
    }
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = (*(struct segment *const *)a)->written_ns;
    int64_t second = (*(struct segment *const *)b)->written_ns;
    return (first > second) - (first < second);
}

static void sort_by_age(struct log_files *files)
{
    size_t count = 0;
    AUTO_FREE struct segment **segments = xcalloc(files->by_age.length, sizeof(struct segment *));
    LIST_FOR_EACH(segment, &files->by_age, struct segment, by_age)
        segments[count++] = segment;
    qsort(segments, count, sizeof(struct segment *), compare_ages);
    for (size_t i = 0; i < count; i++)
        list_append(&files->by_age, &segments[i]->by_age);
}

void log_files_load(struct log_files *files)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, files->folder);
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder));)
        load_log(files, entry->d_name);
    sort_by_age(files);

    /* The limits may be lower than when these were written. */
    MAP_FOR_EACH(entry, &files->logs)
        make_room(files, entry->value, 0);
}

void log_files_keep_only(struct log_files *files, const struct map *uids)
{
    MAP_FOR_EACH(entry, &files->logs)
        if (!map_get(uids, (struct slice){entry->key, strcspn(entry->key, ".")}))
            log_files_remove(files, entry->key);
}

/* Writing */

static json_t *shortened(const json_t *record, const char *field, size_t longest)
{
    const char *text = json_text_at(record, field, "");
    size_t size = MIN(strlen(text), longest) + 1;
    AUTO_FREE char *kept = xmalloc(size);
    text_copy(kept, size, text);
    return json_string_nocheck(kept);
}

void log_format_line(struct buffer *out, const json_t *record, const struct log_limits *limits)
{
    int64_t time_ms;
    if (timestamp_parse(json_text_at(record, "time", ""), &time_ms) < 0)
        time_ms = clock_wall_ms();

    AUTO_JSON json_t *line =
        json_pack("{ss sO* sO*}", "time", timestamp_of(time_ms).text, "revision",
                  json_at(record, "revision"), "instance", json_at(record, "instance"));
    json_object_set_new(line, "stream", shortened(record, "stream", LONGEST_LABEL));
    if (*json_text_at(record, "request", ""))
        json_object_set_new(line, "request", shortened(record, "request", LONGEST_LABEL));
    /* Even with every byte escaped, a line is smaller than the whole log. */
    json_object_set_new(line, "text", shortened(record, "text", (size_t)segment_size(limits)));

    json_append(out, line);
    buffer_append_byte(out, '\n');
}

/* As many whole lines as fit in room, or else one. */
static struct slice take_lines(struct slice *lines, int64_t room)
{
    const char *last = memrchr(lines->data, '\n', MIN(lines->length, (size_t)room));
    if (!last)
        last = memchr(lines->data, '\n', lines->length);
    struct slice piece = {lines->data, last ? (size_t)(last - lines->data) + 1 : lines->length};
    *lines = slice_skip(*lines, piece.length);
    return piece;
}

/* The last segment, if it takes more lines. */
static struct segment *open_segment(const struct log_files *files, const struct log *log)
{
    struct segment *last = LIST_ITEM(log->segments.last, struct segment, in_log);
    return last && last->open && last->size < segment_size(&files->limits) ? last : NULL;
}

/* A reader may come back with a place in an earlier log: that of a deleted namesake, or one that
 * was all deleted for room before a restart. Starting from the clock puts new lines after it. */
static int64_t first_offset(void)
{
    return clock_wall_ms() * OFFSETS_IN_A_MS;
}

static int write_piece(struct log_files *files, struct log *log, struct slice piece,
                       struct error *err)
{
    struct segment *segment = open_segment(files, log);
    if (!segment) {
        AUTO_FREE char *folder = xasprintf("%s/%s", files->folder, log->uid);
        int r = fs_make_folders(AT_FDCWD, folder, 0700, err);
        if (r < 0)
            return r;
        segment = add_segment(files, log, log->end ?: first_offset());
        segment->open = true;
    }

    AUTO_FREE char *path = segment_path(files, segment);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || lseek(fd, segment->size, SEEK_SET) < 0)
        return error_set(err, -errno, "open %s", path);
    /* What a failed write leaves is never read, and the next one covers it. */
    int r = fs_write_all(fd, piece);
    if (r < 0)
        return error_set(err, r, "write %s", path);

    grow_segment(files, segment, (int64_t)piece.length);
    list_append(&files->by_age, &segment->by_age);
    return 0;
}

int log_files_append(struct log_files *files, const char *uid, struct slice lines,
                     struct error *err)
{
    struct log *log = obtain_log(files, uid);
    while (lines.length) {
        const struct segment *segment = open_segment(files, log);
        struct slice piece =
            take_lines(&lines, segment_size(&files->limits) - (segment ? segment->size : 0));
        make_room(files, log, (int64_t)piece.length);
        int r = write_piece(files, log, piece, err);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Reading */

struct matcher {
    const char *since;
    struct buffer request;  /* the field, as it stands in a line */
    struct buffer revision; /* likewise */
};

static struct matcher make_matcher(const struct log_filter *filter)
{
    struct matcher matcher = {.since = filter->since};
    if (filter->request) {
        AUTO_JSON json_t *id = json_text(slice_of(filter->request));
        buffer_append(&matcher.request, SLICE(",\"request\":"));
        json_append(&matcher.request, id);
    }
    if (filter->revision)
        buffer_printf(&matcher.revision, ",\"revision\":%" PRId64 ",", filter->revision);
    return matcher;
}

static void release_matcher(struct matcher *matcher)
{
    buffer_release(&matcher->request);
    buffer_release(&matcher->revision);
}
#define AUTO_MATCHER CLEANUP(release_matcher)

static bool has_field(struct slice line, const struct buffer *field)
{
    return !field->length || memmem(line.data, line.length, field->data, field->length);
}

static bool matches(const struct matcher *matcher, struct slice line)
{
    /* A power cut can leave half a line, or a run of zeros. */
    if (!slice_starts_with(line, SLICE(TIME_LEAD)) || memchr(line.data, 0, line.length) ||
        line.data[line.length - 1] != '\n')
        return false;

    struct slice time = slice_skip(line, strlen(TIME_LEAD));
    if (matcher->since &&
        memcmp(time.data, matcher->since, MIN(time.length, strlen(matcher->since))) < 0)
        return false;
    return has_field(line, &matcher->request) && has_field(line, &matcher->revision);
}

/* Reads from skip bytes into the segment to its end, or as much as is still there. */
static void read_segment(const struct log_files *files, const struct segment *segment, int64_t skip,
                         struct buffer *out)
{
    AUTO_FREE char *path = segment_path(files, segment);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t wanted = (size_t)(segment->size - skip);
    ssize_t got = fd < 0 ? -1 : pread(fd, buffer_reserve(out, wanted), wanted, skip);
    if (got < 0)
        log_warning("read %s: %s", path, strerror(errno));
    else
        out->length += (size_t)got;
}

int64_t log_files_end(struct log_files *files, const char *uid)
{
    const struct log *log = map_get(&files->logs, slice_of(uid));
    return log ? log->end : 0;
}

int64_t log_files_tail(struct log_files *files, const char *uid, const struct log_filter *filter,
                       int64_t count)
{
    const struct log *log = map_get(&files->logs, slice_of(uid));
    if (!log || count == 0)
        return log_files_end(files, uid);

    AUTO_MATCHER struct matcher matcher = make_matcher(filter);
    for (struct list_node *node = log->segments.last; node; node = node->previous) {
        const struct segment *segment = LIST_ITEM(node, struct segment, in_log);
        AUTO_BUFFER struct buffer bytes = {0};
        read_segment(files, segment, 0, &bytes);

        for (size_t end = bytes.length; end > 0;) {
            const char *before = memrchr(bytes.data, '\n', end - 1);
            size_t start = before ? (size_t)(before - bytes.data) + 1 : 0;
            if (matches(&matcher, (struct slice){bytes.data + start, end - start}) && --count == 0)
                return segment->start + (int64_t)start;
            end = start;
        }
    }
    return 0;
}

/* The first segment that has bytes at or after offset. Followers are near the end. */
static const struct segment *find_segment(const struct log *log, int64_t offset)
{
    const struct segment *found = NULL;
    for (struct list_node *node = log->segments.last; node; node = node->previous) {
        const struct segment *segment = LIST_ITEM(node, struct segment, in_log);
        if (segment->start + segment->size <= offset)
            break;
        found = segment;
    }
    return found;
}

static void append_with_position(struct buffer *out, struct slice line, int64_t position)
{
    buffer_printf(out, "{\"position\":%" PRId64 ",", position);
    buffer_append(out, slice_skip(line, strlen("{")));
}

void log_files_read(struct log_files *files, const char *uid, const struct log_filter *filter,
                    int64_t *offset, struct buffer *out)
{
    const struct log *log = map_get(&files->logs, slice_of(uid));
    const struct segment *segment = log ? find_segment(log, *offset) : NULL;
    if (!segment) {
        *offset = log_files_end(files, uid);
        return;
    }

    AUTO_BUFFER struct buffer bytes = {0};
    int64_t position = MAX(*offset, segment->start);
    read_segment(files, segment, position - segment->start, &bytes);
    *offset = segment->start + segment->size;

    AUTO_MATCHER struct matcher matcher = make_matcher(filter);
    for (struct slice rest = buffer_slice(&bytes); rest.length;) {
        struct slice line = take_lines(&rest, 0);
        position += (int64_t)line.length;
        if (!matches(&matcher, line))
            continue;
        if (filter->positions)
            append_with_position(out, line, position);
        else
            buffer_append(out, line);
    }
}
