#include "cli/manifests.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "cli/input.h"
#include "cli/output.h"

#define LARGEST_FILE (64 * MIB)
#define LARGEST_SCRIPT MIB

enum { DEEPEST_FOLDER = 16, MOST_FAULTS_SHOWN = 50 };

struct manifest_file {
    struct list_node node;
    char *path;
    struct yaml_file yaml;
};

struct reading {
    struct manifests *manifests;
    const char *fallback, *required;
    struct map code_folders; /* the real paths that source.path has named */
};

static void report(struct manifests *manifests, const char *message)
{
    manifests->faults++;
    if (manifests->faults <= MOST_FAULTS_SHOWN)
        note("%s", message);
}

static int line_of(const struct item *item, const char *field)
{
    AUTO_FREE char *whole = xasprintf("%s%s", item->within, field);
    return yaml_line(item->document, whole);
}

void manifests_report(struct manifests *manifests, struct item *item, const char *field,
                      const char *reason)
{
    const struct kind *kind = item->reference.kind;
    const char *name = item->reference.name;
    AUTO_FREE char *message =
        xasprintf("%s:%d: %s%s%.100s: %s", item->file, line_of(item, field),
                  kind ? kind->singular : "object", *name ? " " : "", name, reason);
    report(manifests, message);
    item->failed = true;
}

struct item *manifests_find(const struct manifests *manifests, struct reference reference)
{
    AUTO_FREE char *path = reference_path(reference, "");
    return map_get(&manifests->by_path, slice_of(path));
}

/* What `kaon get` prints can be applied, however the object has changed since. */
static void drop_servers_fields(json_t *object)
{
    static const char *const fields[] = {"uid", "resourceVersion", "generation",
                                         "creationTimestamp"};
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        json_object_del(json_at(object, "metadata"), fields[i]);
    json_object_del(object, "status");
}

/* A path that the manifest names, as seen from here. The caller frees it. */
static char *path_beside(const char *manifest, const char *path)
{
    AUTO_FREE char *file = xstrdup(manifest);
    const char *folder = dirname(file);
    if (path[0] == '/' || text_equal(folder, "."))
        return xstrdup(path);
    if (slice_starts_with(slice_of(path), SLICE("./")))
        path += strlen("./");
    return xasprintf("%s/%s", folder, path);
}

/* Interpreters and shells stumble over a byte-order mark, and over CRLF. */
static int read_script(const char *path, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_SCRIPT, &bytes, err);
    if (r < 0)
        return r;
    if (charset_decode_file(buffer_slice(&bytes), &text) < 0)
        return error_say(err, -EINVAL, "%s is not text", path);

    bytes.length = 0;
    for (const char *byte = buffer_string(&text); *byte; byte++)
        if (byte[0] != '\r' || byte[1] != '\n')
            buffer_append_byte(&bytes, *byte);
    *ret = json_text(slice_of(buffer_string(&bytes)));
    return 0;
}

/* Puts the text of the file in place of each {path: FILE} among a Runtime's scripts. */
static int inline_scripts(const char *manifest, json_t *object, struct fault *fault)
{
    json_t *scripts = json_at(object, "spec.run.scripts"), *script;
    const char *name;
    json_object_foreach(scripts, name, script) {
        if (!json_is_object(script))
            continue;
        AUTO_FREE char *field = xasprintf("spec.run.scripts.%s", name);
        const char *written = json_text_at(script, "path", NULL);
        if (!written || json_object_size(script) != 1)
            return fault_say(fault, field, "must be text, or {path: FILE}");

        AUTO_FREE char *path = path_beside(manifest, written);
        json_t *text = NULL;
        struct error err;
        if (read_script(path, &text, &err) < 0)
            return fault_say(fault, field, "%s", err.message);
        json_object_set_new(scripts, name, text);
    }
    return 0;
}

static int check_object(const char *manifest, const json_t *value, json_t **ret,
                        struct fault *fault)
{
    AUTO_JSON json_t *whole = json_deep_copy(value);
    int r = inline_scripts(manifest, whole, fault);
    return r < 0 ? r : kind_check_object(whole, OBJECT_FROM_MANIFEST, ret, fault);
}

static int check(const struct reading *reading, struct item *item, const json_t *value,
                 struct fault *fault)
{
    if (check_object(item->file, value, &item->object, fault) < 0)
        return -EINVAL;
    drop_servers_fields(item->object);

    const char *namespace = json_text_at(item->object, "metadata.namespace", NULL);
    bool shared = kind_is_shared(kind_by_name(json_text_at(item->object, "kind", NULL)));
    if (namespace && !shared && reading->required && !text_equal(namespace, reading->required))
        return fault_say(fault, "metadata.namespace", "is %s, but --namespace is %s", namespace,
                         reading->required);
    if (!namespace)
        json_object_set_new(json_at(item->object, "metadata"), "namespace",
                            json_string(reading->fallback));

    const struct item *earlier = manifests_find(reading->manifests, reference_of(item->object));
    if (earlier)
        return fault_say(fault, "metadata.name", "is declared already, at %s:%d", earlier->file,
                         line_of(earlier, "metadata.name"));
    return 0;
}

static void locate_parts(struct reading *reading, struct item *item)
{
    size_t i;
    json_t *part;
    json_array_foreach(json_at(item->object, "spec.source.parts"), i, part) {
        if (!json_at(part, "path"))
            continue;
        AUTO_FREE char *path = path_beside(item->file, json_text_at(part, "path", ""));
        AUTO_FREE char *real = realpath(path, NULL);
        json_object_set_new(part, "path", json_string_nocheck(path));
        if (real)
            map_put(&reading->code_folders, slice_of(real), item);
    }
}

static void locate_source(struct reading *reading, struct item *item)
{
    locate_parts(reading, item);
    const char *path = json_text_at(item->object, "spec.source.path", NULL);
    if (!path)
        return;
    item->source = path_beside(item->file, path);

    AUTO_FREE char *real = realpath(item->source, NULL);
    if (real)
        map_put(&reading->code_folders, slice_of(real), item);
}

static void add_item(struct reading *reading, const struct item *where, const json_t *value)
{
    struct item place = *where;
    struct manifests *manifests = reading->manifests;
    struct fault fault;
    if (check(reading, &place, value, &fault) < 0) {
        place.reference = reference_of(value);
        manifests_report(manifests, &place, fault.field, fault.error.message);
        json_decref(place.object);
        return;
    }
    struct item *item = xmalloc(sizeof *item);
    *item = place;
    item->reference = reference_of(item->object);
    locate_source(reading, item);

    if (manifests->count == manifests->capacity) {
        manifests->capacity = 2 * manifests->capacity + 1;
        manifests->items = xrealloc(manifests->items, manifests->capacity, sizeof(struct item *));
    }
    manifests->items[manifests->count++] = item;
    AUTO_FREE char *path = reference_path(item->reference, "");
    map_put(&manifests->by_path, slice_of(path), item);
}

/* A document may also be a list of objects, bare or as `kaon get -o json` prints it. */
static const json_t *list_in(const json_t *value)
{
    const json_t *list = json_is_array(value) ? value : json_at(value, "items");
    return json_is_array(list) ? list : NULL;
}

static void add_document(struct reading *reading, const char *file,
                         const struct yaml_document *document)
{
    struct item place = {.file = file, .document = document};
    const json_t *list = list_in(document->value);
    if (!list)
        add_item(reading, &place, document->value);

    size_t i;
    json_t *value;
    json_array_foreach(list, i, value) {
        snprintf(place.within, sizeof place.within, "%s%zu.",
                 list == document->value ? "" : "items.", i);
        add_item(reading, &place, value);
    }
}

/* Folders hold other YAML and JSON too, and some, such as tsconfig.json, does not even parse. */
static bool could_be_manifest(struct slice bytes)
{
    AUTO_BUFFER struct buffer text = {0};
    return charset_decode_file(bytes, &text) < 0 || strstr(buffer_string(&text), "apiVersion") ||
           strstr(text.data, "kind");
}

static bool is_meant_as_manifest(const struct yaml_file *yaml)
{
    for (size_t i = 0; i < yaml->count; i++) {
        const json_t *value = yaml->documents[i].value;
        if (list_in(value))
            value = json_array_get(list_in(value), 0);
        if (json_at(value, "apiVersion") || json_at(value, "kind"))
            return true;
    }
    return false;
}

static void read_file(struct reading *reading, const char *path, bool named)
{
    struct manifest_file *file = xcalloc(1, sizeof *file);
    file->path = xstrdup(text_equal(path, "-") ? "(standard input)" : path);
    list_append(&reading->manifests->files, &file->node);

    AUTO_BUFFER struct buffer text = {0};
    struct error err;
    int r = input_read(path, LARGEST_FILE, &text, &err);
    if (r == 0 && !named && !could_be_manifest(buffer_slice(&text)))
        return;
    if (r < 0 || yaml_read(file->path, buffer_slice(&text), &file->yaml, &err) < 0) {
        report(reading->manifests, err.message);
        return;
    }
    if (named || is_meant_as_manifest(&file->yaml))
        for (size_t i = 0; i < file->yaml.count; i++)
            add_document(reading, file->path, &file->yaml.documents[i]);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool has_manifest_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0 ||
                   strcasecmp(dot, ".json") == 0);
}

static bool holds_code(const struct reading *reading, const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    return real && map_get(&reading->code_folders, slice_of(real));
}

static int is_worth_reading(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !text_equal(entry->d_name, "node_modules");
}

/* Files come before folders, so that those which hold functions' code are known and passed over. */
static void read_folder(struct reading *reading, const char *folder, int depth)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_worth_reading, versionsort);
    struct error err;
    if (count < 0 || depth > DEEPEST_FOLDER) {
        error_set(&err, count < 0 ? -errno : -ELOOP, "read %s", folder);
        report(reading->manifests, err.message);
    }

    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = xasprintf("%s%s%s", folder, separator, entries[i]->d_name);
        if (has_manifest_extension(path) && !is_folder(path))
            read_file(reading, path, false);
    }
    bool descend = depth <= DEEPEST_FOLDER && !holds_code(reading, folder);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = xasprintf("%s%s%s", folder, separator, entry->d_name);
        struct stat status;
        if (descend && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
            !holds_code(reading, path))
            read_folder(reading, path, depth + 1);
    }
}

void manifests_read(struct manifests *manifests, const char *path, const char *fallback,
                    const char *required)
{
    struct reading reading = {.manifests = manifests, .fallback = fallback, .required = required};
    if (is_folder(path))
        read_folder(&reading, path, 0);
    else
        read_file(&reading, path, true);
    map_release(&reading.code_folders);
}

void manifests_release(struct manifests *manifests)
{
    for (size_t i = 0; i < manifests->count; i++) {
        AUTO_FREE struct item *item = manifests->items[i];
        json_decref(item->object);
        json_decref(item->before);
        json_decref(item->after);
        free(item->source);
    }
    LIST_FOR_EACH(file, &manifests->files, struct manifest_file, node) {
        yaml_release(&file->yaml);
        free(file->path);
        free(file);
    }
    map_release(&manifests->by_path);
    free(manifests->items);
}
