#include "controller/adoption.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "controller/builds.h"
#include "controller/built_in.h"
#include "controller/bundle_files.h"
#include "controller/keyring.h"
#include "controller/layout.h"
#include "controller/triggers.h"
#include "model/revision.h"

#define BATCH_BYTES (512 * KIB)

enum { BATCH_CHANGES = 500, UID_LENGTH = 36 };

enum wave { WAVE_FIRST, WAVE_FUNCTIONS, WAVE_TRIGGERS, WAVE_COUNT };

/* A file with a batch on each line, and the batch that is being filled. */
struct spool {
    FILE *file;
    json_t *batch;
    size_t bytes;
};

struct adoption {
    const struct backup_contents *backup;
    const struct adopter *adopter;
    json_t *old_keys; /* the backup's public signing key, in an array */

    struct spool spools[WAVE_COUNT];
    size_t reading; /* a wave */
    int64_t batches_read;

    struct map bundles;        /* the digests that objects name */
    json_t *used_types;        /* name: true */
    json_t *uninstalled_types; /* likewise; the backup's server had them, and this one has not */
    int64_t built, unsigned_revisions, unreadable_secrets;
    json_t *notices;
};

/* Spools */

static void end_batch(struct spool *spool)
{
    if (json_object_size(spool->batch)) {
        json_dumpf(spool->batch, spool->file, JSON_COMPACT);
        fputc('\n', spool->file);
    }
    json_object_clear(spool->batch);
    spool->bytes = 0;
}

/* The changes stay in one batch. */
static void add_changes(struct spool *spool, json_t *changes)
{
    size_t bytes = json_dumpb(changes, NULL, 0, JSON_COMPACT);
    if (spool->bytes + bytes > BATCH_BYTES || json_object_size(spool->batch) >= BATCH_CHANGES)
        end_batch(spool);
    json_object_update(spool->batch, changes);
    spool->bytes += bytes;
}

static int open_spool(struct spool *spool, struct error *err)
{
    AUTO_CLOSE int fd = -1;
    int r = bundle_files_open_scratch(&fd, err);
    if (r < 0)
        return r;
    spool->file = fdopen(fd, "w+");
    if (!spool->file)
        return error_set(err, -errno, "open a file for the backup's objects");
    take_fd(&fd);
    spool->batch = json_object();
    return 0;
}

static int rewind_spool(struct spool *spool, struct error *err)
{
    end_batch(spool);
    if (fflush(spool->file) != 0 || ferror(spool->file) || fseek(spool->file, 0, SEEK_SET) < 0)
        return error_set(err, errno == ENOSPC ? -ENOSPC : -EIO, "save the backup's objects");
    return 0;
}

int adoption_read_batch(struct adoption *adoption, int64_t number, json_t **ret, struct error *err)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (adoption->reading < WAVE_COUNT) {
        FILE *file = adoption->spools[adoption->reading].file;
        ssize_t length = getline(&line, &capacity, file);
        if (length < 0 && ferror(file))
            return error_set(err, -errno, "read the backup's objects");
        if (length < 0)
            adoption->reading++;
        else if (adoption->batches_read++ == number)
            return json_parse((struct slice){line, (size_t)length}, ret, err);
    }
    *ret = NULL;
    return 0;
}

/* Checks */

/* A function's uid names files. */
static int check_uid(const json_t *object, const char *path, struct error *err)
{
    const char *uid = json_text_at(object, path, "");
    if (strlen(uid) != UID_LENGTH || strspn(uid, "0123456789abcdef-") != UID_LENGTH)
        return error_say(err, -EINVAL, "%s is not a uid", path);
    return 0;
}

static int check_as_written(const json_t *object, struct error *err)
{
    AUTO_JSON json_t *tidy = NULL;
    struct fault fault = {0};
    if (kind_check_object(object, OBJECT_FROM_API, &tidy, &fault) < 0)
        return error_say(err, -EINVAL, "%s", fault.error.message);
    return 0;
}

/* Users cannot write one, so it is checked as the function that it was taken from. */
static int check_revision(const json_t *object, struct error *err)
{
    const char *function = json_text_at(object, "spec.function", "");
    int64_t number = json_int_at(object, "spec.number", 0);
    AUTO_FREE char *name = xasprintf("%s@%" PRId64, function, number);
    if (number < 1 || !text_equal(name, json_text_at(object, "metadata.name", NULL)))
        return error_say(err, -EINVAL, "its name is not its function's and its number");

    AUTO_JSON json_t *likeness = json_deep_copy(object);
    json_t *spec = json_at(likeness, "spec");
    json_object_set_new(likeness, "kind", json_string(kinds[KIND_FUNCTION].name));
    json_object_set_new(json_at(likeness, "metadata"), "name", json_string(function));
    json_object_del(spec, "function");
    json_object_del(spec, "functionUid");
    json_object_del(spec, "number");
    if (!*json_text_at(spec, "handler", ""))
        json_object_del(spec, "handler");
    int r = check_uid(object, "spec.functionUid", err);
    return r < 0 ? r : check_as_written(likeness, err);
}

static int check_object(const struct kind *kind, const json_t *object, struct error *err)
{
    const char *namespace = json_text_at(object, "metadata.namespace", "");
    if (name_check(namespace, err) < 0)
        return error_wrap(err, -EINVAL, "metadata.namespace");
    if (name_check_target(json_text_at(object, "metadata.name", ""), err) < 0)
        return error_wrap(err, -EINVAL, "metadata.name");
    if (!text_equal(namespace, kind_namespace(kind, namespace)))
        return error_say(err, -EINVAL, "it must be in the namespace " DEFAULT_NAMESPACE);
    if (!json_is_object(json_at(object, "spec")) || !json_is_object(json_at(object, "status")))
        return error_say(err, -EINVAL, "it lacks its spec or its status");
    int r = check_uid(object, "metadata.uid", err);
    if (r < 0)
        return r;
    return kind->id == KIND_REVISION ? check_revision(object, err) : check_as_written(object, err);
}

/* Each kind */

/* An object on its way to the store. */
struct adoptee {
    json_t *object;
    const char *namespace, *name;
    char *sealed;
    json_t *changes; /* KEY: VALUE, for what goes with it */
    enum wave wave;
    bool is_left_out;
};

/* One that its own server could not read stays as it is. */
static void adopt_secret(struct adoption *adoption, struct adoptee *secret)
{
    AUTO_FREE char *owner = xasprintf("%s/%s", secret->namespace, secret->name);
    AUTO_BUFFER struct buffer plain = {0};
    struct error ignored;
    if (keyring_unseal(adoption->backup->keyring, owner, slice_of(secret->sealed ?: ""), &plain,
                       &ignored) < 0) {
        adoption->unreadable_secrets++;
        return;
    }
    free(secret->sealed);
    secret->sealed = keyring_seal(adoption->adopter->keyring, owner, buffer_slice(&plain));
    sodium_memzero(plain.data, plain.length);
}

/* We vouch only for what the backup's key did. */
static void adopt_revision(struct adoption *adoption, struct adoptee *revision)
{
    enum build_phase phase = revision_build_phase(revision->object);
    adoption->built += phase == BUILD_SUCCEEDED;
    if (builds_is_signed(revision->object, adoption->old_keys))
        builds_sign(revision->object, adoption->adopter->keyring);
    else if (phase == BUILD_SUCCEEDED || phase == BUILD_NOT_NEEDED)
        adoption->unsigned_revisions++;
}

/* Its latest revision is tried anew. An earlier one that served in its place goes on doing so. */
static void adopt_function(struct adoptee *function)
{
    json_t *status = json_at(function->object, "status");
    json_object_del(status, "observedGeneration");
    json_object_del(status, "conditions");
    if (json_equal(json_at(status, "readyRevision"), json_at(status, "latestRevision")))
        json_object_del(status, "readyRevision");

    AUTO_FREE char *key = layout_uid_key(function->object);
    json_object_set_new(function->changes, key, json_string(""));
    function->wave = WAVE_FUNCTIONS;
}

static void adopt_type(struct adoption *adoption, struct adoptee *type)
{
    type->is_left_out = json_object_get(adoption->adopter->installed_types, type->name) != NULL;
    if (type->is_left_out || !json_at(type->object, "status.installed"))
        return;
    json_object_set_new(json_at(type->object, "status"), "installed", json_false());
    json_object_set_new(adoption->uninstalled_types, type->name, json_true());
}

static int adopt_trigger(struct adoption *adoption, struct adoptee *trigger, struct error *err)
{
    static const char *const reports[] = {
        "observedGeneration", "connection", "nextRuns", "ingress", "lag", "functions", "lastError",
    };
    for (size_t i = 0; i < ARRAY_LEN(reports); i++)
        json_object_del(json_at(trigger->object, "status"), reports[i]);

    json_object_set_new(adoption->used_types, json_text_at(trigger->object, "spec.type", ""),
                        json_true());
    trigger->wave = WAVE_TRIGGERS;
    return triggers_list_indexes(trigger->object, trigger->changes, err);
}

static int adopt_by_kind(struct adoption *adoption, enum kind_id kind, struct adoptee *adoptee,
                         struct error *err)
{
    if (kind == KIND_SECRET)
        adopt_secret(adoption, adoptee);
    else if (kind == KIND_RUNTIME)
        adoptee->is_left_out = built_in_is(adoptee->object);
    else if (kind == KIND_REVISION)
        adopt_revision(adoption, adoptee);
    else if (kind == KIND_FUNCTION)
        adopt_function(adoptee);
    else if (kind == KIND_TRIGGER_TYPE)
        adopt_type(adoption, adoptee);
    return kind == KIND_TRIGGER ? adopt_trigger(adoption, adoptee, err) : 0;
}

/* Records */

static void release_adoptee(struct adoptee *adoptee)
{
    free(adoptee->sealed);
    json_decref(adoptee->changes);
}

static int adopt_object(struct adoption *adoption, json_t *record, struct error *err)
{
    json_t *object = json_at(record, "object");
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    if (!kind)
        return error_say(err, -EINVAL, "it is not an object of any kind that this server knows");

    CLEANUP(release_adoptee)
    struct adoptee adoptee = {
        .object = object,
        .namespace = json_text_at(object, "metadata.namespace", ""),
        .name = json_text_at(object, "metadata.name", ""),
        .changes = json_object(),
    };
    if (kind->id == KIND_SECRET)
        replace_string(&adoptee.sealed, json_text_at(record, "sealed", NULL));
    int r = check_object(kind, object, err);
    if (r == 0)
        r = adopt_by_kind(adoption, kind->id, &adoptee, err);
    if (r < 0)
        return error_wrap(err, r, "%s \"%.80s\"", kind->singular, adoptee.name);
    if (adoptee.is_left_out)
        return 0;

    AUTO_FREE char *key = layout_object_key(kind, adoptee.namespace, adoptee.name);
    AUTO_BUFFER struct buffer value = {0};
    layout_encode(&value, object, adoptee.sealed);
    json_object_set_new(adoptee.changes, key, json_text(buffer_slice(&value)));
    add_changes(&adoption->spools[adoptee.wave], adoptee.changes);
    backup_note_bundles(object, &adoption->bundles);
    return 0;
}

static int adopt_readiness(struct adoption *adoption, const json_t *mark, struct error *err)
{
    const char *namespace = json_text_at(mark, "namespace", "");
    const char *function = json_text_at(mark, "function", "");
    int64_t revision = json_int_at(mark, "revision", 0);
    if (name_check(namespace, err) < 0 || name_check(function, err) < 0 || revision < 1)
        return error_say(err, -EINVAL, "wasReady does not name a revision");

    AUTO_FREE char *key = layout_ready_key(namespace, function, revision);
    AUTO_JSON json_t *changes = json_pack("{ss}", key, "");
    add_changes(&adoption->spools[WAVE_FIRST], changes);
    return 0;
}

static int adopt_record(json_t *record, struct error *err, void *adoption)
{
    const json_t *mark = json_at(record, "wasReady");
    return mark ? adopt_readiness(adoption, mark, err) : adopt_object(adoption, record, err);
}

/* Notices */

static void notify_of_count(struct adoption *adoption, int64_t count, const char *what)
{
    if (count > 0)
        json_array_append_new(adoption->notices, json_sprintf("%s: %" PRId64, what, count));
}

static bool is_another_kind_of_host(const struct adoption *adoption)
{
    const json_t *source = json_at(adoption->backup->manifest, "source");
    struct utsname system = {0};
    uname(&system);
    return json_bool_at(source, "cluster", false) != adoption->adopter->in_cluster ||
           !text_equal(json_text_at(source, "architecture", NULL), system.machine);
}

static void gather_notices(struct adoption *adoption)
{
    notify_of_count(adoption, is_another_kind_of_host(adoption) ? adoption->built : 0,
                    "revisions that were built for another system, and may need building again");
    notify_of_count(adoption, adoption->unsigned_revisions,
                    "revisions that the backup's key did not sign, and that will not load");
    notify_of_count(adoption, adoption->unreadable_secrets,
                    "secrets that the backup's key does not open, and that must be set again");
    notify_of_count(adoption,
                    (int64_t)json_array_size(json_at(adoption->backup->manifest, "lostBundles")),
                    "bundles that were missing or damaged when the backup was taken");

    const char *type;
    const json_t *unused;
    json_object_foreach(adoption->uninstalled_types, type, unused)
        if (json_object_get(adoption->used_types, type))
            json_array_append_new(
                adoption->notices,
                json_sprintf("the trigger type %s is not installed here, so its triggers wait",
                             type));
}

json_t *adoption_notices(const struct adoption *adoption)
{
    return adoption->notices;
}

int adoption_prepare(const struct backup_contents *backup, const struct adopter *adopter,
                     struct adoption **ret, struct error *err)
{
    CLEANUP(adoption_free) struct adoption *adoption = xmalloc(sizeof *adoption);
    *adoption = (struct adoption){
        .backup = backup,
        .adopter = adopter,
        .old_keys = json_pack("[o]", manifest_key_publish(keyring_signing_key(backup->keyring))),
        .used_types = json_object(),
        .uninstalled_types = json_object(),
        .notices = json_array(),
    };
    int r = 0;
    for (size_t i = 0; r == 0 && i < WAVE_COUNT; i++)
        r = open_spool(&adoption->spools[i], err);
    if (r == 0)
        r = backup_each_record(backup->objects, adopt_record, adoption, err);
    if (r == 0)
        r = backup_require_bundles(backup, &adoption->bundles, err);
    for (size_t i = 0; r == 0 && i < WAVE_COUNT; i++)
        r = rewind_spool(&adoption->spools[i], err);
    if (r < 0)
        return r;
    gather_notices(adoption);
    *ret = take_ptr(&adoption);
    return 0;
}

void adoption_free(struct adoption **adoption)
{
    AUTO_FREE struct adoption *ending = take_ptr(adoption);
    if (!ending)
        return;
    for (size_t i = 0; i < WAVE_COUNT; i++) {
        if (ending->spools[i].file)
            fclose(ending->spools[i].file);
        json_decref(ending->spools[i].batch);
    }
    map_release(&ending->bundles);
    json_decref(ending->old_keys);
    json_decref(ending->used_types);
    json_decref(ending->uninstalled_types);
    json_decref(ending->notices);
}
