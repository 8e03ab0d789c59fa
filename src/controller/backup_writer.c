#include "controller/backup_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/fs.h"
#include "controller/backup_format.h"
#include "controller/built_in.h"
#include "controller/bundle_files.h"
#include "controller/keyring.h"

#define PIECE_SIZE ((size_t)(256 * KIB))

struct backup_writer {
    int64_t taken_at_ms;
    bool in_cluster;
    int parts[BACKUP_PART_COUNT]; /* each until its turn comes */
    char *queue_path;
    json_t *counts;     /* of users' objects, by their kind's plural */
    struct map bundles; /* the digests of those that are still to be written */
    struct digest manifest_digest;

    struct archive *tar;
    struct buffer *out; /* where the tar goes; NULL between reads */
    size_t next_part;
    int member; /* the file that is being copied */
    int64_t copied;
    bool has_ended;
    char block[PIECE_SIZE];
};

/* Gathering */

static int add_to_part(struct backup_writer *writer, enum backup_part part, struct slice bytes,
                       struct error *err)
{
    int r = fs_write_all(writer->parts[part], bytes);
    return r < 0 ? error_set(err, r, "write %s for the backup", backup_part_names[part]) : 0;
}

static int open_parts(struct backup_writer *writer, const struct keyring *keyring,
                      struct error *err)
{
    int r = bundle_files_name_scratch(&writer->parts[BACKUP_QUEUE], &writer->queue_path, err);
    for (size_t i = 0; r == 0 && i < BACKUP_QUEUE; i++)
        r = bundle_files_open_scratch(&writer->parts[i], err);

    const struct keyring_secrets *secrets = keyring_secrets(keyring);
    if (r == 0)
        r = add_to_part(writer, BACKUP_SIGNING_KEY, SLICE_BYTES(secrets->signing), err);
    if (r == 0)
        r = add_to_part(writer, BACKUP_SECRETS_KEY, SLICE_BYTES(secrets->sealing), err);
    return r;
}

int backup_writer_open(const struct keyring *keyring, bool in_cluster, struct backup_writer **ret,
                       struct error *err)
{
    struct backup_writer *writer = xcalloc(1, sizeof *writer);
    writer->taken_at_ms = clock_wall_ms();
    writer->in_cluster = in_cluster;
    writer->counts = json_object();
    writer->member = -1;
    for (size_t i = 0; i < BACKUP_PART_COUNT; i++)
        writer->parts[i] = -1;

    int r = open_parts(writer, keyring, err);
    if (r < 0)
        backup_writer_free(writer);
    else
        *ret = writer;
    return r;
}

void backup_writer_free(struct backup_writer *writer)
{
    if (writer->tar) {
        archive_write_fail(writer->tar); /* or it would pad out the member that it is in */
        archive_write_free(writer->tar);
    }
    if (writer->queue_path)
        unlink(writer->queue_path);
    for (size_t i = 0; i < BACKUP_PART_COUNT; i++)
        close_fd(&writer->parts[i]);
    close_fd(&writer->member);
    map_release(&writer->bundles);
    json_decref(writer->counts);
    free(writer->queue_path);
    sodium_memzero(writer, sizeof *writer);
    free(writer);
}

const char *backup_writer_queue_path(const struct backup_writer *writer)
{
    return writer->queue_path;
}

int backup_writer_add(struct backup_writer *writer, struct slice records, struct error *err)
{
    return add_to_part(writer, BACKUP_OBJECTS, records, err);
}

/* The manifest */

static void add_to_count(json_t *counts, const char *name)
{
    json_object_set_new(counts, name, json_integer(json_int_at(counts, name, 0) + 1));
}

/* A Config keeps code by its digest, though the same key may hold any other text. */
static void note_kept_code(struct backup_writer *writer, const json_t *config)
{
    const char *digest = json_text_at(config, "spec.data.digest", "");
    AUTO_CLOSE int file = -1;
    int64_t size;
    struct error ignored;
    if (digest_is_valid(digest) && bundle_files_open(digest, &file, &size, &ignored) == 0)
        map_put(&writer->bundles, slice_of(digest), writer);
}

static int survey_record(json_t *record, struct error *err, void *arg)
{
    (void)err;
    struct backup_writer *writer = arg;
    const json_t *object = json_at(record, "object");
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    if (kind && !built_in_is(object))
        add_to_count(writer->counts, kind->plural);
    backup_note_bundles(object, &writer->bundles);
    note_kept_code(writer, object);
    return 0;
}

/* -ENOENT if it is missing or damaged. */
static int check_bundle(const char *name, struct error *err)
{
    AUTO_CLOSE int file = -1;
    int64_t size;
    struct digest digest;
    int r = digest_is_valid(name) ? bundle_files_open(name, &file, &size, err) : -ENOENT;
    if (r == 0)
        r = digest_file(file, &digest, err);
    return r == 0 && strcmp(digest.text, name) != 0 ? -ENOENT : r;
}

/* A bundle that is lost already must not keep all the rest from being saved. */
static int set_aside_lost_bundles(struct backup_writer *writer, json_t *lost, struct error *err)
{
    MAP_FOR_EACH(entry, &writer->bundles) {
        int r = check_bundle(entry->key, err);
        if (r == 0)
            continue;
        if (r != -ENOENT)
            return r;
        if (json_array_size(lost) == BACKUP_MOST_LOST_BUNDLES)
            return error_say(err, -EIO, "more than %d bundles are missing or damaged",
                             BACKUP_MOST_LOST_BUNDLES);
        json_array_append_new(lost, json_string(entry->key));
        map_remove(&writer->bundles, slice_of(entry->key));
    }
    return 0;
}

/* The queue's export has put another file in the place of ours. */
static int reopen_queue(struct backup_writer *writer, struct error *err)
{
    close_fd(&writer->parts[BACKUP_QUEUE]);
    writer->parts[BACKUP_QUEUE] = open(writer->queue_path, O_RDONLY | O_CLOEXEC);
    if (writer->parts[BACKUP_QUEUE] < 0)
        return error_set(err, -errno, "open the copy of the queue");
    unlink(writer->queue_path);
    free(take_ptr(&writer->queue_path));
    return 0;
}

static int make_manifest(struct backup_writer *writer, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *files = json_object();
    AUTO_JSON json_t *lost = json_array();
    int r = reopen_queue(writer, err);
    if (r == 0)
        r = backup_each_record(writer->parts[BACKUP_OBJECTS], survey_record, writer, err);
    if (r == 0)
        r = set_aside_lost_bundles(writer, lost, err);
    for (size_t i = 0; r == 0 && i < BACKUP_PART_COUNT; i++) {
        struct digest digest = {0};
        r = digest_file(writer->parts[i], &digest, err);
        json_object_set_new(files, backup_part_names[i], json_string(digest.text));
    }
    if (r < 0)
        return r;

    struct utsname system = {0};
    uname(&system);
    *ret = json_pack("{si ss s{ss ss sb} sO sI sO sO}", "format", BACKUP_FORMAT, "takenAt",
                     timestamp_of(writer->taken_at_ms).text, "source", "version", KAON_VERSION,
                     "architecture", system.machine, "cluster", writer->in_cluster, "objects",
                     writer->counts, "bundles", (json_int_t)map_size(&writer->bundles),
                     "lostBundles", lost, "files", files);
    return 0;
}

/* The tar */

static la_ssize_t take_output(struct archive *tar, void *arg, const void *bytes, size_t length)
{
    (void)tar;
    struct backup_writer *writer = arg;
    if (writer->out)
        buffer_append(writer->out, (struct slice){bytes, length});
    return (la_ssize_t)length;
}

static int check_tar(const struct backup_writer *writer, la_ssize_t result, struct error *err)
{
    if (result >= 0)
        return 0;
    return error_say(err, -EIO, "write the archive: %s",
                     archive_error_string(writer->tar) ?: "no reason given");
}

static int write_header(struct backup_writer *writer, const char *name, int64_t size,
                        struct error *err)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_mtime(entry, writer->taken_at_ms / SECOND_MS, 0);
    archive_entry_set_size(entry, size);
    int result = archive_write_header(writer->tar, entry);
    archive_entry_free(entry);
    return check_tar(writer, result, err);
}

static int write_text(struct backup_writer *writer, const char *name, const char *text,
                      struct error *err)
{
    int r = write_header(writer, name, (int64_t)strlen(text), err);
    return r < 0 ? r : check_tar(writer, archive_write_data(writer->tar, text, strlen(text)), err);
}

static int begin(struct backup_writer *writer, struct error *err)
{
    AUTO_JSON json_t *manifest = NULL;
    int r = make_manifest(writer, &manifest, err);
    if (r < 0)
        return r;
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, manifest);
    buffer_append_byte(&text, '\n');
    writer->manifest_digest = digest_of(buffer_slice(&text));

    writer->tar = archive_write_new();
    archive_write_set_format_gnutar(writer->tar);
    archive_write_set_bytes_per_block(writer->tar, 0);
    r = check_tar(writer, archive_write_open(writer->tar, writer, NULL, take_output, NULL), err);
    return r < 0 ? r : write_text(writer, BACKUP_MANIFEST, buffer_string(&text), err);
}

static int end(struct backup_writer *writer, struct error *err)
{
    writer->has_ended = true;
    AUTO_FREE char *text = xasprintf("%s\n", writer->manifest_digest.text);
    int r = write_text(writer, BACKUP_END, text, err);
    return r < 0 ? r : check_tar(writer, archive_write_close(writer->tar), err);
}

static int open_member(struct backup_writer *writer, struct error *err)
{
    writer->copied = 0;
    if (writer->next_part < BACKUP_PART_COUNT) {
        const char *name = backup_part_names[writer->next_part];
        writer->member = take_fd(&writer->parts[writer->next_part++]);
        return write_header(writer, name, lseek(writer->member, 0, SEEK_END), err);
    }
    const struct map_entry *next = LIST_FIRST(&writer->bundles.entries, struct map_entry, order);
    if (!next)
        return end(writer, err);

    AUTO_FREE char *name = xasprintf(BACKUP_BUNDLES "%s.tar", digest_hex(next->key));
    int64_t size = 0;
    int r = bundle_files_open(next->key, &writer->member, &size, err);
    map_remove(&writer->bundles, slice_of(next->key));
    return r < 0 ? r : write_header(writer, name, size, err);
}

static int copy_block(struct backup_writer *writer, struct error *err)
{
    ssize_t got = pread(writer->member, writer->block, sizeof writer->block, writer->copied);
    if (got < 0)
        return error_set(err, -errno, "read a part of the backup");
    if (got == 0) {
        close_fd(&writer->member);
        return 0;
    }
    writer->copied += got;
    return check_tar(writer, archive_write_data(writer->tar, writer->block, (size_t)got), err);
}

int backup_writer_read(struct backup_writer *writer, struct buffer *out, struct error *err)
{
    writer->out = out;
    int r = writer->tar ? 0 : begin(writer, err);
    while (r == 0 && !writer->has_ended && out->length < PIECE_SIZE)
        r = writer->member < 0 ? open_member(writer, err) : copy_block(writer, err);
    writer->out = NULL;
    return r;
}
