#include "controller/backup_format.h"

#include <inttypes.h>

#include "base/units.h"
#include "controller/layout.h"

#define LONGEST_RECORD (16 * MIB)
#define READ_SIZE (64 * KIB)

const char *const backup_part_names[BACKUP_PART_COUNT] = {
    [BACKUP_SIGNING_KEY] = "keys/signing.key",
    [BACKUP_SECRETS_KEY] = "keys/secrets.key",
    [BACKUP_OBJECTS] = "objects.jsonl",
    [BACKUP_QUEUE] = "queue.db",
};

/* Neither names nor sealed values hold anything that JSON escapes. */

static void append_object(struct buffer *out, struct slice value)
{
    struct slice sealed = layout_sealed(value);
    buffer_printf(out, "{\"object\":%.*s", SLICE_ARGS(layout_object(value)));
    if (sealed.length)
        buffer_printf(out, ",\"sealed\":\"%.*s\"", SLICE_ARGS(sealed));
    buffer_append(out, SLICE("}\n"));
}

static void append_readiness(struct buffer *out, const char *key)
{
    struct slice rest = slice_of(key + strlen(LAYOUT_READY));
    struct slice namespace = slice_split(&rest, '/');
    struct slice function = slice_split(&rest, '@');
    buffer_printf(
        out, "{\"wasReady\":{\"namespace\":\"%.*s\",\"function\":\"%.*s\",\"revision\":%lld}}\n",
        SLICE_ARGS(namespace), SLICE_ARGS(function), strtoll(rest.data, NULL, 10));
}

void backup_append_record(struct buffer *out, const char *key, struct slice value)
{
    if (slice_starts_with(slice_of(key), SLICE(LAYOUT_TOKENS)))
        return; /* A restore must not bring back one that has since been revoked. */
    if (slice_starts_with(slice_of(key), SLICE(LAYOUT_READY)))
        append_readiness(out, key);
    else if (slice_starts_with(slice_of(key), SLICE(LAYOUT_OBJECTS)))
        append_object(out, value);
}

struct line_reader {
    int file;
    int64_t offset;
    struct buffer held;
    size_t used; /* of held */
};

/* Returns 1 and lends a line, or 0 at the end. */
static int read_line(struct line_reader *reader, struct slice *ret, struct error *err)
{
    struct buffer *held = &reader->held;
    for (size_t searched = reader->used;;) {
        const char *end = searched < held->length
                              ? memchr(held->data + searched, '\n', held->length - searched)
                              : NULL;
        if (end) {
            const char *start = held->data + reader->used;
            *ret = (struct slice){start, (size_t)(end - start)};
            reader->used += ret->length + 1;
            return 1;
        }
        if (reader->used)
            buffer_consume(held, reader->used);
        reader->used = 0;
        searched = held->length;
        if (held->length > LONGEST_RECORD)
            return error_say(err, -EINVAL, "it is longer than %s",
                             size_format(LONGEST_RECORD).text);

        ssize_t got =
            pread(reader->file, buffer_reserve(held, READ_SIZE), READ_SIZE, reader->offset);
        if (got < 0)
            return error_set(err, -errno, "read it");
        if (got == 0)
            return held->length ? error_say(err, -EINVAL, "it has no end") : 0;
        held->length += (size_t)got;
        reader->offset += got;
    }
}

int backup_each_record(int file, int (*visit)(json_t *record, struct error *err, void *arg),
                       void *arg, struct error *err)
{
    struct line_reader reader = {file};
    struct slice line = {0};
    int64_t number = 1;
    int r;
    for (; (r = read_line(&reader, &line, err)) > 0; number++) {
        AUTO_JSON json_t *record = NULL;
        r = json_parse(line, &record, err) < 0 ? -EINVAL : visit(record, err, arg);
        if (r < 0)
            break;
    }
    buffer_release(&reader.held);
    if (r < 0)
        return error_wrap(err, r, "line %" PRId64 " of %s", number,
                          backup_part_names[BACKUP_OBJECTS]);
    return 0;
}

void backup_note_bundles(const json_t *object, struct map *digests)
{
    static const char *const paths[] = {"spec.source.digest", "status.build.digest",
                                        "status.build.dependencies.digest",
                                        "status.build.libraries.digest"};
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    if (kind != &kinds[KIND_FUNCTION] && kind != &kinds[KIND_REVISION])
        return;
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        const char *digest = json_text_at(object, paths[i], NULL);
        if (digest)
            map_put(digests, slice_of(digest), digests);
    }
}
