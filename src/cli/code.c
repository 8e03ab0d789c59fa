#include "cli/code.h"

#include <ctype.h>
#include <libgen.h>

#include "base/charset.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/parts.h"

#define LARGEST_PACKAGE_JSON MIB

/* The server is silent while it checks an upload, which takes as long as its disk does. */
#define UPLOAD_PATIENCE_MS (10 * MINUTE_MS)

enum { PROGRESS_EVERY_MS = 100 };

int code_limits(struct session *session, struct bundle_limits *ret, struct error *err)
{
    const json_t *server;
    int r = session_server(session, &server, err);
    if (r == 0)
        *ret = (struct bundle_limits){json_int_at(server, "limits.maxBundle", 0),
                                      json_int_at(server, "limits.maxBundleFiles", 0)};
    return r;
}

static int pack(struct session *session, struct code *code, struct error *err)
{
    struct bundle_limits limits;
    int r = code_limits(session, &limits, err);
    if (r == 0)
        r = fs_open_temporary(NULL, &code->bundle, err);
    if (r < 0)
        return r;
    progress("Packing %s", code->path);
    if (code->parts)
        r = parts_pack(code->parts, &limits, code->bundle, err);
    else
        r = bundle_pack(code->path, code->rules, &limits, code->bundle, err);
    progress_end();
    return r;
}

static void remember_file(const char *path, bool program, void *arg)
{
    struct code *code = arg;
    code->has_program |= program;
    map_put(&code->files, slice_of(path), code);
}

/* A package.json that cannot be read names nothing; Node reports it better than we could. */
static void read_package_main(struct code *code)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *package = NULL;
    struct error ignored;
    if (map_get(&code->files, SLICE("package.json")) &&
        bundle_read_file(code->bundle, "package.json", LARGEST_PACKAGE_JSON, &bytes, &ignored) ==
            0 &&
        charset_decode_file(buffer_slice(&bytes), &text) == 0)
        package = json_loads(buffer_string(&text), 0, NULL);
    replace_string(&code->package_main, json_text_at(package, "main", NULL));
}

static int ask_server(struct session *session, struct code *code, struct error *err)
{
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/bundles/%s", code->namespace, code->digest.text);
    struct client_request request = {.method = "HEAD", .path = path};
    int r = session_call(session, &request, NULL, NULL, err);
    code->on_server = r == 0;
    /* The reply to HEAD cannot say why the server is in trouble. That to the upload can. */
    return r == -ENOENT || r == -EAGAIN ? 0 : r;
}

static struct code *code_new(const char *namespace, const char *path, const char *rules)
{
    struct code *code = xmalloc(sizeof *code);
    *code = (struct code){namespace, xstrdup(path), .rules = xstrdup(rules), .bundle = -1};
    return code;
}

static int examine(struct session *session, struct code *code, struct error *err)
{
    int r = digest_file(code->bundle, &code->digest, err);
    if (r == 0)
        r = bundle_list(code->bundle, remember_file, code, err);
    if (r < 0)
        return r;
    read_package_main(code);
    return ask_server(session, code, err);
}

int code_pack(struct session *session, const char *namespace, const char *path, const char *rules,
              struct code **ret, struct error *err)
{
    AUTO_CODE struct code *code = code_new(namespace, path, rules);
    int r = pack(session, code, err);
    if (r == 0)
        r = examine(session, code, err);
    if (r == 0)
        *ret = take_ptr(&code);
    return r;
}

int code_pack_parts(struct session *session, const char *namespace, const json_t *parts,
                    struct code **ret, struct error *err)
{
    AUTO_FREE char *description = parts_describe(parts);
    AUTO_CODE struct code *code = code_new(namespace, description, "");
    code->parts = json_deep_copy(parts);
    int r = pack(session, code, err);
    if (r == 0)
        r = examine(session, code, err);
    if (r == 0)
        *ret = take_ptr(&code);
    return r;
}

int code_pack_text(struct session *session, const char *name, const char *text, struct code **ret,
                   struct error *err)
{
    AUTO_CODE struct code *code = code_new(session->namespace, name, "");
    int r = fs_open_temporary(NULL, &code->bundle, err);
    if (r == 0)
        r = bundle_pack_text(name, slice_of(text), code->bundle, err);
    if (r == 0)
        r = examine(session, code, err);
    if (r == 0)
        *ret = take_ptr(&code);
    return r;
}

const char *code_lone_file(const struct code *code)
{
    const struct map_entry *first = LIST_FIRST(&code->files.entries, struct map_entry, order);
    return map_size(&code->files) == 1 ? first->key : NULL;
}

struct upload {
    const char *path;
    int64_t size, sent;
    struct timer *timer;
};

static void show_upload(void *arg)
{
    struct upload *upload = arg;
    progress("Uploading %jd%% of %s: %s", (intmax_t)(100 * upload->sent / MAX(upload->size, 1)),
             size_format(upload->size).text, upload->path);
    timer_start(upload->timer, PROGRESS_EVERY_MS);
}

int code_upload(struct session *session, struct code *code, struct error *err)
{
    if (code->on_server)
        return 0;
    int r = code->bundle < 0 ? pack(session, code, err) : 0;
    if (r < 0)
        return r;

    AUTO_CLOSE int bundle = take_fd(&code->bundle);
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles", code->namespace);
    struct upload upload = {.path = code->path, .size = lseek(bundle, 0, SEEK_END)};
    struct client_request request = {
        .method = "POST",
        .path = path,
        .file = &bundle,
        .sent = &upload.sent,
        .content_type = "application/x-tar",
        .timeout_ms = UPLOAD_PATIENCE_MS,
    };
    AUTO_JSON json_t *stored = NULL;
    upload.timer = timer_new(&session->loop, show_upload, &upload);
    show_upload(&upload);
    r = session_call(session, &request, NULL, &stored, err);
    timer_free(upload.timer);
    progress_end();
    if (r < 0)
        return error_wrap(err, r, "upload %s", code->path);
    if (!text_equal(json_text_at(stored, "digest", ""), code->digest.text))
        return error_say(err, -EAGAIN, "%s changed while it was being uploaded", code->path);
    code->on_server = true;
    return 0;
}

void code_free(struct code **code)
{
    AUTO_FREE struct code *freeing = take_ptr(code);
    if (!freeing)
        return;
    close_fd(&freeing->bundle);
    map_release(&freeing->files);
    json_decref(freeing->parts);
    free(freeing->package_main);
    free(freeing->path);
    free(freeing->rules);
}

char *code_name(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    char *base = basename(copy);
    AUTO_FREE char *resolved = NULL;
    if ((text_equal(base, ".") || text_equal(base, "..")) && (resolved = realpath(path, NULL)))
        base = basename(resolved);

    if (!fs_is_folder(path)) {
        const char *suffix = bundle_archive_suffix(base);
        suffix = suffix ? suffix : strrchr(base, '.');
        if (suffix && suffix != base)
            base[suffix - base] = '\0';
    }
    return name_nearest(base);
}
