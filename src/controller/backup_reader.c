#include "controller/backup_reader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"
#include "bundle/reader.h"
#include "controller/bundle_files.h"
#include "controller/disk.h"
#include "controller/keyring.h"

#define DAMAGED "the backup is damaged: "
#define NOT_A_BACKUP "this is not a Kaon backup"

enum { MOST_MEMBERS = 2000000 };

/* One pass through the archive. */
struct reading {
    struct backup_contents *contents;
    struct reader *reader;
    int64_t largest_bundle;
    int64_t room; /* on the disk, for what is still to come */
    int64_t members;

    struct digest parts[BACKUP_PART_COUNT]; /* empty until met */
    struct buffer keys[BACKUP_SECRETS_KEY + 1], end;
    char *stranger; /* the first name that no backup has */
};

/* Members */

/* As it is called in the backup, even if that has been unpacked and packed again from ".". */
static const char *name_of(const struct reader *reader)
{
    const char *name = reader_path(reader);
    return slice_starts_with(slice_of(name), SLICE("./")) ? name + strlen("./") : name;
}

/* What macOS adds. */
static bool is_litter(const char *name)
{
    const char *base = basename(name);
    return slice_starts_with(slice_of(base), SLICE("._")) || text_equal(base, ".DS_Store");
}

/* False unless it is a bundle's name. */
static bool digest_of_name(const char *name, struct digest *ret)
{
    const char *base = basename(name);
    snprintf(ret->text, sizeof ret->text, DIGEST_PREFIX "%.64s", base);
    AUTO_FREE char *proper = xasprintf(BACKUP_BUNDLES "%s.tar", digest_hex(ret->text));
    return digest_is_valid(ret->text) && text_equal(name, proper);
}

/* Where a member's bytes go: to a buffer, to a file, or nowhere. */
struct sink {
    struct buffer *buffer;
    int *file;
    int64_t limit;
    const char *limit_name;
};

static int drain(struct reading *reading, const struct sink *sink, struct digest *ret,
                 struct error *err)
{
    const char *name = name_of(reading->reader);
    struct digester digester;
    digester_start(&digester);
    struct slice bytes;
    int r;
    for (int64_t size = 0; (r = reader_read(reading->reader, &bytes, err)) > 0;) {
        size += (int64_t)bytes.length;
        reading->room -= (int64_t)bytes.length;
        if (size > sink->limit)
            return error_say(err, -EFBIG, "%.200s in the backup is larger than %s", name,
                             sink->limit_name);
        if (reading->room < 0)
            return error_say(err, -ENOSPC, "the server's disk has no room for the backup");
        digester_add(&digester, bytes);
        if (sink->buffer)
            buffer_append(sink->buffer, bytes);
        if (sink->file && (r = fs_write_all(*sink->file, bytes)) < 0)
            return error_set(err, r, "save %s", name);
    }
    *ret = digester_finish(&digester);
    return r;
}

static int read_small(struct reading *reading, struct buffer *out, struct digest *ret,
                      struct error *err)
{
    struct sink sink = {out, .limit = BACKUP_LARGEST_MANIFEST, "it can be"};
    out->length = 0;
    return drain(reading, &sink, ret, err);
}

static int read_manifest(struct reading *reading, struct error *err)
{
    struct backup_contents *contents = reading->contents;
    if (contents->manifest)
        return error_say(err, -EINVAL, DAMAGED "it has two manifests");
    AUTO_BUFFER struct buffer text = {0};
    int r = read_small(reading, &text, &contents->id, err);
    if (r < 0)
        return r;
    if (json_parse(buffer_slice(&text), &contents->manifest, err) < 0)
        return error_wrap(err, -EINVAL, DAMAGED BACKUP_MANIFEST);

    int64_t format = json_int_at(contents->manifest, "format", 0), taken_at;
    if (format > BACKUP_FORMAT)
        return error_say(err, -EINVAL,
                         "the backup is in format %" PRId64 ", from Kaon %.40s, and this server, "
                         "Kaon " KAON_VERSION ", reads up to format %d; upgrade it",
                         format, json_text_at(contents->manifest, "source.version", "?"),
                         BACKUP_FORMAT);
    if (format < 1 || timestamp_parse(json_text_at(contents->manifest, "takenAt", ""), &taken_at))
        return error_say(err, -EINVAL, DAMAGED BACKUP_MANIFEST " lacks its format or its time");
    return 0;
}

static int read_part(struct reading *reading, enum backup_part part, struct error *err)
{
    struct backup_contents *contents = reading->contents;
    struct digest *digest = &reading->parts[part];
    if (*digest->text)
        return error_say(err, -EINVAL, DAMAGED "it has %s twice", backup_part_names[part]);
    if (part < ARRAY_LEN(reading->keys))
        return read_small(reading, &reading->keys[part], digest, err);

    AUTO_CLOSE int queue = -1;
    struct sink sink = {.file = part == BACKUP_QUEUE ? &queue : &contents->objects, INT64_MAX};
    int r = part == BACKUP_QUEUE ? bundle_files_name_scratch(&queue, &contents->queue_path, err)
                                 : bundle_files_open_scratch(&contents->objects, err);
    return r < 0 ? r : drain(reading, &sink, digest, err);
}

static int check_bundle(struct reading *reading, const struct digest *named, struct error *err)
{
    struct sink sink = {.limit = reading->largest_bundle, "this server's maxBundle allows"};
    struct digest found;
    int r = drain(reading, &sink, &found, err);
    if (r < 0)
        return r;
    if (!text_equal(found.text, named->text))
        return error_say(err, -EINVAL, DAMAGED "%s does not match its digest",
                         name_of(reading->reader));
    map_put(&reading->contents->bundles, slice_of(named->text), reading->contents);
    return 0;
}

static int read_member(struct reading *reading, struct archive_entry *entry, struct error *err)
{
    if (++reading->members > MOST_MEMBERS)
        return error_say(err, -EFBIG, "the backup has more than %d files", MOST_MEMBERS);

    const char *name = name_of(reading->reader);
    bool is_file = archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry);
    struct digest digest;
    if (is_file && text_equal(name, BACKUP_MANIFEST))
        return read_manifest(reading, err);
    if (is_file && text_equal(name, BACKUP_END))
        return read_small(reading, &reading->end, &digest, err);
    if (is_file && digest_of_name(name, &digest))
        return check_bundle(reading, &digest, err);
    for (enum backup_part part = 0; is_file && part < BACKUP_PART_COUNT; part++)
        if (text_equal(name, backup_part_names[part]))
            return read_part(reading, part, err);

    if (archive_entry_filetype(entry) != AE_IFDIR && !is_litter(name) && !reading->stranger)
        reading->stranger = xstrdup(name);
    return drain(reading, &(struct sink){.limit = INT64_MAX}, &digest, err);
}

/* The whole */

static int check_whole(const struct reading *reading, struct error *err)
{
    const struct backup_contents *contents = reading->contents;
    if (!contents->manifest)
        return error_say(err, -EINVAL, NOT_A_BACKUP ": it has no " BACKUP_MANIFEST);
    if (reading->stranger)
        return error_say(err, -EINVAL, DAMAGED "\"%.200s\" does not belong in it",
                         reading->stranger);
    if (!reading->end.length)
        return error_say(err, -EINVAL, "the backup is truncated: it has no " BACKUP_END);
    if (!slice_starts_with(buffer_slice(&reading->end), slice_of(contents->id.text)))
        return error_say(err, -EINVAL, DAMAGED BACKUP_MANIFEST " does not match its digest");

    const json_t *files = json_at(contents->manifest, "files");
    for (size_t i = 0; i < BACKUP_PART_COUNT; i++) {
        const char *name = backup_part_names[i], *found = reading->parts[i].text;
        if (!*found)
            return error_say(err, -EINVAL, DAMAGED "it has no %s", name);
        if (!text_equal(found, json_string_value(json_object_get(files, name))))
            return error_say(err, -EINVAL, DAMAGED "%s does not match its digest", name);
    }
    return 0;
}

static int take_keys(struct reading *reading, struct error *err)
{
    const struct buffer *signing = &reading->keys[BACKUP_SIGNING_KEY];
    const struct buffer *sealing = &reading->keys[BACKUP_SECRETS_KEY];
    if (signing->length != KEYRING_KEY_SIZE || sealing->length != KEYRING_KEY_SIZE)
        return error_say(err, -EINVAL, DAMAGED "a key is not %d bytes long", KEYRING_KEY_SIZE);

    struct keyring_secrets secrets;
    memcpy(secrets.signing, signing->data, KEYRING_KEY_SIZE);
    memcpy(secrets.sealing, sealing->data, KEYRING_KEY_SIZE);
    reading->contents->keyring = keyring_new(&secrets);
    sodium_memzero(&secrets, sizeof secrets);
    return 0;
}

static void release_reading(struct reading *reading)
{
    reader_close(&reading->reader);
    for (size_t i = 0; i < ARRAY_LEN(reading->keys); i++) {
        sodium_memzero(reading->keys[i].data, reading->keys[i].length);
        buffer_release(&reading->keys[i]);
    }
    buffer_release(&reading->end);
    free(reading->stranger);
}

int backup_read(int archive, const struct settings *settings, struct backup_contents **ret,
                struct error *err)
{
    CLEANUP(backup_close) struct backup_contents *contents = xcalloc(1, sizeof *contents);
    contents->objects = -1;
    CLEANUP(release_reading)
    struct reading reading = {
        .contents = contents,
        .largest_bundle = bundle_files_largest_archive(settings),
        .room = disk_free_space(),
    };
    if (reader_open(archive, &reading.reader, err) < 0)
        return error_wrap(err, -EINVAL, NOT_A_BACKUP);

    struct archive_entry *entry;
    int r;
    while ((r = reader_next(reading.reader, &entry, err)) > 0)
        if ((r = read_member(&reading, entry, err)) < 0)
            break;
    if (r == 0)
        r = check_whole(&reading, err);
    if (r == 0)
        r = take_keys(&reading, err);
    if (r == 0)
        *ret = take_ptr(&contents);
    return r;
}

void backup_close(struct backup_contents **contents)
{
    AUTO_FREE struct backup_contents *closing = take_ptr(contents);
    if (!closing)
        return;
    if (closing->queue_path)
        unlink(closing->queue_path);
    free(closing->queue_path);
    close_fd(&closing->objects);
    keyring_free(closing->keyring);
    json_decref(closing->manifest);
    map_release(&closing->bundles);
}

/* Bundles */

static bool was_lost(const struct backup_contents *contents, const char *digest)
{
    size_t i;
    const json_t *lost;
    json_array_foreach(json_at(contents->manifest, "lostBundles"), i, lost)
        if (text_equal(json_string_value(lost), digest))
            return true;
    return false;
}

int backup_require_bundles(const struct backup_contents *contents, const struct map *digests,
                           struct error *err)
{
    MAP_FOR_EACH(entry, digests) {
        if (!digest_is_valid(entry->key))
            return error_say(err, -EINVAL, DAMAGED "\"%.80s\" is not a digest", entry->key);
        if (!map_get(&contents->bundles, slice_of(entry->key)) && !was_lost(contents, entry->key))
            return error_say(err, -EINVAL, DAMAGED "it lacks the bundle %s", entry->key);
    }
    return 0;
}

static int copy_member(int file, struct error *err, void *reader)
{
    struct reading reading = {.reader = reader, .room = INT64_MAX};
    struct digest ignored;
    return drain(&reading, &(struct sink){.file = &file, INT64_MAX}, &ignored, err);
}

int backup_keep_bundles(int archive, struct error *err)
{
    AUTO_READER struct reader *reader = NULL;
    struct archive_entry *entry;
    struct digest digest;
    int r = reader_open(archive, &reader, err);
    while (r == 0 && (r = reader_next(reader, &entry, err)) > 0) {
        bool is_bundle =
            archive_entry_filetype(entry) == AE_IFREG && digest_of_name(name_of(reader), &digest);
        r = is_bundle ? bundle_files_put(&digest, copy_member, reader, err) : 0;
    }
    return r;
}
