/* The code that deploy and update put into a Function. */
#include "base/charset.h"
#include "base/digest.h"
#include "base/encoding.h"
#include "base/fs.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "cli/kubeless/commands.h"
#include "client/download.h"
#include "compat/kubeless/kubeless.h"
#include "model/patch.h"

#define LARGEST_CONTENT (256 * MIB)

static int read_whole(int file, struct buffer *out, struct error *err)
{
    lseek(file, 0, SEEK_SET);
    return fs_read_all(file, LARGEST_CONTENT, out, err);
}

int kubeless_read(const char *place, struct buffer *out, struct error *err)
{
    if (!download_is_url(place))
        return fs_read_file(AT_FDCWD, place, LARGEST_CONTENT, out, err);
    AUTO_FREE char *description = download_describe(place);
    AUTO_CLOSE int file = -1;
    int r = fs_open_temporary(NULL, &file, err);
    if (r == 0)
        r = download(place, LARGEST_CONTENT, file, err);
    if (r == 0)
        r = read_whole(file, out, err);
    return r < 0 ? error_wrap(err, r, "%s", description) : 0;
}

/* What a content type says of an archive with this name; "" for any other file. */
static const char *packing_of(const char *name)
{
    const char *suffix = bundle_archive_suffix(name);
    if (!suffix)
        return "";
    return strcasecmp(suffix, ".zip") == 0 ? "+zip" : "+compressedtar";
}

static void set_content(json_t *function, struct slice bytes, const char *packing)
{
    bool is_text = !*packing && text_is_utf8(bytes);
    AUTO_FREE char *encoded = is_text ? NULL : base64_encode(bytes);
    patch_set(function, "spec.function", json_text(is_text ? bytes : slice_of(encoded)));
    patch_set(function, "spec.function-content-type",
              json_sprintf("%s%s", is_text ? "text" : "base64", packing));
    patch_set(function, "spec.checksum", json_string(digest_of(bytes).text));
}

static void set_url(json_t *function, const char *url)
{
    AUTO_FREE char *path = xstrndup(url, strcspn(url, "?#"));
    patch_set(function, "spec.function", json_text(slice_of(url)));
    patch_set(function, "spec.function-content-type", json_sprintf("url%s", packing_of(path)));
    json_object_del(json_at(function, "spec"), "checksum");
}

static int take_file(json_t *function, const char *place, struct error *err)
{
    if (download_is_url(place)) {
        set_url(function, place);
        return 0;
    }
    AUTO_BUFFER struct buffer bytes = {0};
    int r = kubeless_read(place, &bytes, err);
    if (r == 0 && bytes.length == 0)
        return error_say(err, -EINVAL, "%s is empty", place);
    if (r == 0)
        set_content(function, buffer_slice(&bytes), packing_of(place));
    return r;
}

static int take_dependencies(json_t *function, const char *place, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0}, text = {0};
    int r = kubeless_read(place, &bytes, err);
    if (r < 0)
        return r;
    if (charset_decode_file(buffer_slice(&bytes), &text) < 0)
        return error_say(err, -EINVAL, "the file of dependencies is not text");
    patch_set(function, "spec.deps", json_text(buffer_slice(&text)));
    return 0;
}

/* The stored code */

static int write_piece(struct slice bytes, void *file)
{
    return fs_write_all(*(int *)file, bytes);
}

static void note_source_file(const char *path, bool program, void *name)
{
    (void)program;
    if (!kubeless_is_deps_file(path))
        replace_string(name, path);
}

static int read_lone_source(int bundle, struct buffer *out, struct error *err)
{
    AUTO_FREE char *name = NULL;
    int r = bundle_list(bundle, note_source_file, &name, err);
    return r < 0 ? r : bundle_read_file(bundle, name ?: "", LARGEST_CONTENT, out, err);
}

/* Puts the code back into the object, so that it can be packed with other deps or another name. */
static int recover_content(struct edition *edition, const char *digest, struct error *err)
{
    AUTO_FREE char *path = session_path(edition->session, "bundles", digest, "");
    struct client_request request = {.path = path, .on_data = write_piece};
    AUTO_CLOSE int bundle = -1;
    int r = fs_open_temporary(NULL, &bundle, err);
    if (r == 0)
        r = session_call(edition->session, &request, &bundle, NULL, err);

    const char *type = json_text_at(edition->object, "spec.function-content-type", "");
    bool is_archive = strstr(type, "+zip") || strstr(type, "+compressedtar");
    bool holds_deps = strstr(type, "+deps") && !arguments_has(edition->arguments, "dependencies");
    const char *packing = holds_deps ? "+compressedtar+deps" : "+compressedtar";
    AUTO_BUFFER struct buffer bytes = {0};
    if (r == 0)
        r = is_archive ? read_whole(bundle, &bytes, err) : read_lone_source(bundle, &bytes, err);
    if (r < 0)
        return error_wrap(err, r, "fetch the function's code");
    set_content(edition->object, buffer_slice(&bytes), is_archive ? packing : "");
    return 0;
}

int kubeless_edit_code(struct edition *edition, const char *old_handler, struct error *err)
{
    const char *file = arguments_value(edition->arguments, "from-file", "");
    const char *dependencies = arguments_value(edition->arguments, "dependencies", "");
    int r = *dependencies ? take_dependencies(edition->object, dependencies, err) : 0;
    if (r < 0 || *file)
        return r < 0 ? r : take_file(edition->object, file, err);

    const char *digest = json_text_at(edition->native, "spec.source.digest", NULL);
    const char *handler = json_text_at(edition->object, "spec.handler", "");
    bool renames = !slice_equal(kubeless_module(handler), kubeless_module(old_handler));
    return digest && (*dependencies || renames) ? recover_content(edition, digest, err) : 0;
}
