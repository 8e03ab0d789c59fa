#include "bundle/reader.h"

#include <locale.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "base/text.h"

enum { BLOCK_SIZE = 64 * KIB, TAR_RECORD = 512 };

struct reader {
    struct archive *archive;
    locale_t utf8, outer_locale;
    int fd;
    int64_t offset, size;
    struct buffer path;
    bool is_sparse; /* the present entry */
    char input[BLOCK_SIZE], output[BLOCK_SIZE];
};

static la_ssize_t read_input(struct archive *archive, void *arg, const void **ret)
{
    struct reader *reader = arg;
    ssize_t got = TEMP_FAILURE_RETRY(pread(reader->fd, reader->input, BLOCK_SIZE, reader->offset));
    if (got < 0)
        archive_set_error(archive, errno, "%s", strerror(errno));
    else
        reader->offset += got;
    *ret = reader->input;
    return got;
}

static la_int64_t seek_input(struct archive *archive, void *arg, la_int64_t offset, int origin)
{
    (void)archive;
    struct reader *reader = arg;
    int64_t base = origin == SEEK_END ? reader->size : 0;
    if (origin == SEEK_CUR)
        base = reader->offset;
    if (offset < -base || offset > reader->size - base)
        return ARCHIVE_FATAL;
    return reader->offset = base + offset;
}

static la_int64_t skip_input(struct archive *archive, void *arg, la_int64_t count)
{
    (void)archive;
    struct reader *reader = arg;
    count = MIN(count, reader->size - reader->offset);
    reader->offset += count;
    return count;
}

static const char *complaint(const struct reader *reader)
{
    const char *text = archive_error_string(reader->archive);
    return text ? text : "no reason given";
}

static struct archive *make_archive(void)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    /* Only a zip's closing directory has its files' modes, and shows that none is missing. */
    archive_read_support_format_zip_seekable(archive);
    archive_read_set_seek_callback(archive, seek_input);
    return archive;
}

int reader_open(int fd, struct reader **ret, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_set(err, -errno, "read the archive");

    AUTO_READER struct reader *reader = xcalloc(1, sizeof *reader);
    reader->fd = fd;
    reader->size = status.st_size;
    /* libarchive gives names in the thread's character set, and loses those that do not fit. */
    reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    reader->outer_locale = uselocale(reader->utf8);
    reader->archive = make_archive();
    if (archive_read_open2(reader->archive, reader, NULL, read_input, skip_input, NULL) < 0)
        return error_say(err, -EINVAL, "not a zip or tar archive, or one that is truncated (%s)",
                         complaint(reader));
    *ret = take_ptr(&reader);
    return 0;
}

void reader_close(struct reader **reader)
{
    AUTO_FREE struct reader *closing = take_ptr(reader);
    if (!closing)
        return;
    archive_read_free(closing->archive);
    uselocale(closing->outer_locale);
    if (closing->utf8)
        freelocale(closing->utf8);
    buffer_release(&closing->path);
}

static bool is_zip(const struct reader *reader)
{
    return (archive_format(reader->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

/* Windows writes backslashes and, unless the zip says otherwise, the IBM PC's character set. Other
 * systems write UTF-8 without saying so. */
static void set_path(struct reader *reader, struct slice name)
{
    struct buffer *path = &reader->path;
    path->length = 0;
    if (!is_zip(reader) || text_is_utf8(name) || charset_convert("CP437", name, path) < 0)
        buffer_append(path, name);
    buffer_string(path);
    for (char *mark = path->data; is_zip(reader) && (mark = strchr(mark, '\\'));)
        *mark = '/';
}

static int refuse_damage(const struct reader *reader, const char *where, struct error *err)
{
    return error_say(err, -EINVAL, "the archive is truncated or damaged %s %s (%s)",
                     reader->path.length ? where : "at",
                     reader->path.length ? reader->path.data : "its start", complaint(reader));
}

int reader_next(struct reader *reader, struct archive_entry **ret, struct error *err)
{
    struct archive_entry *entry;
    int r = archive_read_next_header(reader->archive, &entry);
    if (r == ARCHIVE_EOF) {
        /* libarchive is content with a tar that stops between two entries. */
        int64_t ending = reader_progress(reader) - archive_read_header_position(reader->archive);
        if (is_zip(reader) || ending >= TAR_RECORD)
            return 0;
        archive_set_error(reader->archive, EINVAL, "its end mark is missing");
    }
    /* A warning is about a name or an attribute that could not be translated. */
    if ((r != ARCHIVE_OK && r != ARCHIVE_WARN) || !archive_entry_pathname(entry))
        return refuse_damage(reader, "after", err);

    set_path(reader, slice_of(archive_entry_pathname(entry)));
    if (archive_entry_is_encrypted(entry))
        return error_say(err, -EINVAL, "%s is encrypted: make the archive without a password",
                         reader_path(reader));
    reader->is_sparse = archive_entry_sparse_count(entry) > 0;
    *ret = entry;
    return 1;
}

const char *reader_path(const struct reader *reader)
{
    return reader->path.data;
}

int reader_read(struct reader *reader, struct slice *ret, struct error *err)
{
    la_ssize_t got = archive_read_data(reader->archive, reader->output, BLOCK_SIZE);
    /* libarchive reports an end where the stored data ends, and only then gives the last hole. */
    if (got == 0 && reader->is_sparse)
        got = archive_read_data(reader->archive, reader->output, BLOCK_SIZE);
    if (got < 0)
        return refuse_damage(reader, "in", err);
    *ret = (struct slice){reader->output, (size_t)got};
    return got > 0;
}

int64_t reader_progress(const struct reader *reader)
{
    return archive_filter_bytes(reader->archive, 0);
}
