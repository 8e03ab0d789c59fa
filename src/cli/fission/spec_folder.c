#include "cli/fission/spec_folder.h"

#include <ctype.h>
#include <glob.h>

#include "base/charset.h"
#include "base/fs.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "cli/fission/errand.h"
#include "cli/manifests.h"
#include "cli/output.h"
#include "model/yaml.h"

#define LARGEST_FILE (64 * MIB)

const char *spec_folder_of(const struct arguments *arguments)
{
    const char *folder = arguments_value(arguments, "specdir", "");
    return *folder ? folder : "specs";
}

static json_t *with_small_keys(json_t *value)
{
    if (!json_is_object(value))
        return json_incref(value);
    json_t *copy = json_object(), *member;
    const char *key;
    json_object_foreach(value, key, member) {
        AUTO_FREE char *small = xstrdup(key);
        for (char *letter = small; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        json_object_set_new(copy, small, with_small_keys(member));
    }
    return copy;
}

int spec_folder_read(const char *folder, json_t **ret, struct error *err)
{
    if (!fs_is_folder(folder))
        return error_say(err, -ENOENT,
                         "there is no folder of specs at %s: name one with --specdir, or make one "
                         "with \"spec init\"",
                         folder);
    AUTO_MANIFESTS struct manifests manifests = {.namespace = DEFAULT_NAMESPACE};
    manifests_read(&manifests, folder);
    if (manifests.faults)
        return error_say(err, -EINVAL, "the specs in %s cannot be read", folder);
    *ret = json_array();
    LIST_FOR_EACH(item, &manifests.foreign_items, struct foreign_item, node)
        json_array_append_new(*ret, with_small_keys((json_t *)item->value));
    for (size_t i = 0; i < manifests.count; i++)
        json_array_append(*ret, manifests.items[i]->object);
    return 0;
}

int spec_folder_append(const char *folder, const char *file, const json_t *objects,
                       struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_FILE, &bytes, err);
    if (r < 0 && r != -ENOENT)
        return r;
    if (charset_decode_file(buffer_slice(&bytes), &text) < 0)
        return error_say(err, -EINVAL, "%s is not text", path);

    size_t i;
    json_t *object;
    json_array_foreach(objects, i, object) {
        if (text.length)
            buffer_append(&text, SLICE("\n---\n"));
        yaml_append(&text, object);
    }
    r = fs_replace_file(AT_FDCWD, path, 0644, buffer_slice(&text), err);
    for (i = 0; i < json_array_size(objects) && r == 0; i++) {
        object = json_array_get(objects, i);
        print("Saving %s '%s' to '%s'", json_text_at(object, "kind", ""), object_name(object),
              path);
    }
    return r;
}

uint64_t spec_folder_stamp(const char *path)
{
    static const struct bundle_limits unlimited = {INT64_MAX, INT64_MAX};
    return bundle_stamp(path, "", &unlimited);
}

static uint64_t stamp_upload(const char *folder, const json_t *upload)
{
    const char *rootdir = json_text_at(upload, "rootdir", "");
    AUTO_FREE char *root =
        *rootdir == '/' ? xstrdup(rootdir) : xasprintf("%s/../%s", folder, rootdir);
    uint64_t stamp = 0;
    size_t i;
    json_t *include;
    json_array_foreach(json_at(upload, "include"), i, include) {
        const char *written = json_string_value(include) ?: "";
        AUTO_FREE char *pattern =
            *written == '/' ? xstrdup(written) : xasprintf("%s/%s", root, written);
        glob_t found = {0};
        glob(pattern, GLOB_NOSORT, NULL, &found);
        for (size_t match = 0; match < found.gl_pathc; match++)
            stamp += spec_folder_stamp(found.gl_pathv[match]);
        globfree(&found);
    }
    return stamp;
}

uint64_t spec_folder_stamp_uploads(const char *folder, const json_t *specs)
{
    uint64_t stamp = 0;
    size_t i;
    json_t *spec;
    json_array_foreach(specs, i, spec)
        if (text_equal(json_text_at(spec, "kind", ""), "ArchiveUploadSpec"))
            stamp += stamp_upload(folder, spec);
    return stamp;
}
