#include "builder/layers.h"

#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"
#include "builder/driver.h"
#include "builder/selection.h"

#define FOLDER BUILDS_FOLDER "/layers"

enum { MOST_RECORDS = 10000, LARGEST_RECORD = 8 * 1024 * 1024 };

static int extend(int source, const char *text, const struct selection *selection,
                  struct digest *ret, struct error *err)
{
    struct digester digester;
    digester_start(&digester);
    digester_add(&digester, (struct slice){text, strlen(text) + 1});
    int r = selection_hash(source, selection, &digester, err);
    if (r == 0)
        *ret = digester_finish(&digester);
    return r;
}

int layers_key(int source, const json_t *step, const json_t *circumstances, struct digest *ret,
               struct error *err)
{
    AUTO_JSON json_t *patterns = json_array();
    json_array_extend(patterns, json_at(step, "when"));
    json_array_extend(patterns, json_at(step, "files"));
    /* Whatever the source has in the layer's place may well end up in the layer. */
    AUTO_JSON json_t *paths = json_pack("[O]", json_at(step, "folder"));

    AUTO_JSON json_t *all = json_pack("[OO]", step, circumstances);
    AUTO_FREE char *text = json_dumps(all, JSON_SORT_KEYS);
    return extend(source, text, &(struct selection){patterns, paths}, ret, err);
}

static int key_with_inputs(int source, const struct digest *key, const json_t *inputs,
                           struct digest *ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, slice_of(key->text));
    json_append(&text, inputs);
    return extend(source, buffer_string(&text), &(struct selection){.paths = inputs}, ret, err);
}

static char *path_of(const struct digest *key)
{
    return xasprintf(FOLDER "/%s", digest_hex(key->text));
}

/* NULL if it is absent or damaged. */
static json_t *read_record(const struct digest *key, const json_t *spares, json_t *used)
{
    AUTO_FREE char *path = path_of(key);
    AUTO_BUFFER struct buffer text = {0};
    json_t *record = NULL;
    struct error ignored;
    if (fs_read_file(AT_FDCWD, path, LARGEST_RECORD, &text, &ignored) == 0)
        json_parse(buffer_slice(&text), &record, &ignored);
    utimensat(AT_FDCWD, path, NULL, 0);
    if (!record)
        record = json_incref(json_object_get(spares, key->text));
    if (record)
        json_object_set(used, key->text, record);
    return record;
}

bool layers_find(int source, const struct digest *key, const json_t *spares, json_t *used,
                 struct digest *ret)
{
    AUTO_JSON json_t *record = read_record(key, spares, used);
    const json_t *inputs = json_at(record, "inputs");
    struct digest full_key;
    struct error ignored;
    if (inputs && key_with_inputs(source, key, inputs, &full_key, &ignored) == 0) {
        json_decref(record);
        record = read_record(&full_key, spares, used);
    }

    const char *layer = json_text_at(record, "layer", NULL);
    if (!layer || (*layer && !digest_is_valid(layer)))
        return false;
    text_copy(ret->text, sizeof ret->text, layer);
    return true;
}

/* Each new record pushes out the one that has gone unused for longest. */
static void make_room(void)
{
    AUTO_FOLDER DIR *folder = fs_open_folder(AT_FDCWD, FOLDER);
    AUTO_FREE char *oldest = NULL;
    time_t oldest_use = 0;
    size_t count = 0;
    struct stat status;
    for (struct dirent *entry; folder && (entry = fs_next_entry(folder)); count++) {
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
            (!oldest || status.st_mtime < oldest_use)) {
            replace_string(&oldest, entry->d_name);
            oldest_use = status.st_mtime;
        }
    }
    if (oldest && count >= MOST_RECORDS)
        unlinkat(dirfd(folder), oldest, 0);
}

/* Takes record. */
static int write_record(const struct digest *key, json_t *record, json_t *used, struct error *err)
{
    AUTO_FREE char *path = path_of(key);
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, record);
    json_object_set_new(used, key->text, record);
    make_room();
    int r = fs_make_folders(AT_FDCWD, FOLDER, 0700, err);
    return r < 0 ? r : fs_replace_file(AT_FDCWD, path, 0600, buffer_slice(&text), err);
}

int layers_remember(int source, const struct digest *key, const json_t *inputs,
                    const struct digest *layer, json_t *used, struct error *err)
{
    struct digest full_key = *key;
    int r = 0;
    if (json_array_size(inputs) > 0) {
        r = key_with_inputs(source, key, inputs, &full_key, err);
        if (r == 0)
            r = write_record(key, json_pack("{sO}", "inputs", inputs), used, err);
    }
    return r < 0 ? r : write_record(&full_key, json_pack("{ss}", "layer", layer->text), used, err);
}
