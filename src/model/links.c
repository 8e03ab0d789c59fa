#include "model/links.h"

#include "base/fs.h"
#include "base/text.h"
#include "model/specs.h"

#define LINKS_CODE "/function"
#define LINKS_LIBRARIES "/kaon/libraries"

enum { LONGEST_PATH = 255 };

/* What the system or the platform has, in a sandbox or in a pod. */
static const char *const reserved_paths[] = {
    "/bin",  "/dev", "/etc",  LINKS_CODE, "/kaon", "/lib", "/lib32", "/lib64",   "/libx32",
    "/proc", "/run", "/sbin", "/state",   "/sys",  "/tmp", "/usr",   "/var/run",
};

static bool overlap(const char *path, const char *other)
{
    return fs_path_within(path, other) || fs_path_within(other, path);
}

static bool is_among_files(const char *path)
{
    return fs_path_within(path, "/secrets") || fs_path_within(path, "/configs");
}

/* How many names an absolute path has; 0 if it is not one, or is not in its shortest form. */
static size_t depth_of(const char *path)
{
    if (path[0] != '/' || strlen(path) > LONGEST_PATH)
        return 0;
    AUTO_FREE char *copy = xstrdup(path + 1);
    size_t depth = 0;
    struct error ignored;
    for (char *rest = copy; rest; depth++)
        if (name_check_file(strsep(&rest, "/"), &ignored) < 0)
            return 0;
    return depth;
}

/* Checks */

int links_check_path(const char *path, struct error *err)
{
    size_t depth = depth_of(path);
    if (depth == 0)
        return error_say(err, -EINVAL,
                         "must be an absolute path such as /srv/app, of at most %d letters, "
                         "digits, '-', '_', '.' and '/', with no . or .. in it",
                         LONGEST_PATH);
    if (depth == 1 && is_among_files(path))
        return error_say(err, -EINVAL, "would hide %s, which every container needs", path);
    for (size_t i = 0; i < ARRAY_LEN(reserved_paths); i++)
        if (overlap(path, reserved_paths[i]))
            return error_say(err, -EINVAL, "would hide or change %s, which every container needs",
                             reserved_paths[i]);
    return 0;
}

int links_check_folder(const char *path, struct error *err)
{
    return text_equal(path, "/") ? 0 : links_check_path(path, err);
}

static int check_target(const char *target, struct error *err)
{
    size_t depth = depth_of(target);
    if (text_equal(target, LINKS_CODE) || (depth == 3 && is_among_files(target)) ||
        (depth > 2 && fs_path_within(target, LINKS_LIBRARIES)))
        return 0;
    return error_say(err, -EINVAL,
                     "must be " LINKS_CODE ", /secrets/NAMESPACE/NAME, /configs/NAMESPACE/NAME "
                     "or a folder in " LINKS_LIBRARIES);
}

const struct schema links_a_target = {.type = SCHEMA_TEXT, .check_text = check_target};

/* The first of the links that lies at, above or below path, or NULL. */
static const char *find_overlap(json_t *links, const char *path)
{
    const char *other;
    json_t *target;
    json_object_foreach(links, other, target)
        if (overlap(path, other))
            return other;
    return NULL;
}

int links_check(json_t *links, struct fault *fault)
{
    if (json_object_size(links) > SPEC_LONGEST_LIST)
        return fault_say(fault, "", "may hold at most %d links", SPEC_LONGEST_LIST);

    const char *path;
    json_t *target;
    json_object_foreach(links, path, target) {
        const char *first = find_overlap(links, path);
        if (!text_equal(first, path))
            return fault_say(fault, path, "overlaps %s; no link can be inside another", first);
        if (is_among_files(path) && !is_among_files(json_string_value(target)))
            return fault_say(fault, path, "can only lead to a secret or a config");
    }
    return 0;
}

/* A revision's links */

static void add_if_free(json_t *links, const char *path, json_t *target)
{
    struct error ignored;
    if (links_check_path(path, &ignored) == 0 && !find_overlap(links, path))
        json_object_set(links, path, target);
}

static void add_secrets(json_t *links, const char *folder, const struct revision *revision)
{
    for (size_t i = 0; i < json_array_size(revision->secrets); i++) {
        const char *name = json_string_value(json_array_get(revision->secrets, i));
        AUTO_FREE char *path = xasprintf("%s/%s", text_equal(folder, "/") ? "" : folder, name);
        AUTO_JSON json_t *target = json_sprintf("/secrets/%s/%s", revision->namespace, name);
        add_if_free(links, path, target);
    }
}

static json_t *all_links(const json_t *runtime, const struct revision *revision)
{
    const json_t *style = json_object_get(json_at(runtime, "spec.byStyle"), revision->style);
    json_t *links = json_object();
    json_object_update(links, json_at(revision->object, "spec.links"));

    const char *path;
    json_t *target;
    json_object_foreach(json_at(style, "links"), path, target)
        add_if_free(links, path, target);
    const char *folder = json_text_at(style, "secretsIn", NULL);
    if (folder)
        add_secrets(links, folder, revision);
    return links;
}

json_t *links_of_container(const json_t *runtime, const struct revision *revision)
{
    AUTO_JSON json_t *links = all_links(runtime, revision);
    const char *path;
    json_t *target;
    void *next;
    json_object_foreach_safe(links, next, path, target)
        if (is_among_files(path))
            json_object_del(links, path);
    return json_object_size(links) ? take_ptr(&links) : NULL;
}

bool links_are_common(const json_t *runtime, const json_t *links)
{
    const char *name;
    json_t *style;
    json_object_foreach(json_at(runtime, "spec.byStyle"), name, style)
        if (json_equal(links, json_at(style, "links")))
            return true;
    return !links;
}

static int copy_files(json_t *originals, const char *path, const char *target, json_t *copies,
                      struct error *err)
{
    const char *name;
    json_t *contents;
    json_object_foreach(originals, name, contents) {
        const char *key = strrchr(name, '/');
        AUTO_FREE char *folder = xasprintf("/%.*s", (int)(key - name), name);
        if (overlap(path, folder))
            return error_say(err, -EEXIST, "the link %s would hide or change %s", path, folder);
        if (text_equal(folder, target)) {
            AUTO_FREE char *copy = xasprintf("%s%s", path + 1, key);
            json_object_set(copies, copy, contents);
        }
    }
    return 0;
}

int links_add_files(const json_t *runtime, const struct revision *revision, json_t *files,
                    struct error *err)
{
    if (json_object_size(files) == 0)
        return 0;
    AUTO_JSON json_t *links = all_links(runtime, revision);
    AUTO_JSON json_t *copies = json_object();
    const char *path;
    json_t *target;
    json_object_foreach(links, path, target) {
        if (!is_among_files(path) || text_equal(path, json_string_value(target)))
            continue;
        int r = copy_files(files, path, json_string_value(target), copies, err);
        if (r < 0)
            return r;
    }
    json_object_update(files, copies);
    return 0;
}
