#include "cli/code.h"

#include <ctype.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/charset.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#define LARGEST_PACKAGE_JSON MIB

/* The server is silent while it checks an upload, which takes as long as its disk does. */
#define UPLOAD_PATIENCE_MS (10 * MINUTE_MS)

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
    return r < 0 ? r : bundle_pack(code->path, &limits, code->bundle, err);
}

static void remember_file(const char *path, bool program, void *arg)
{
    (void)program;
    struct code *code = arg;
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
    return r == -ENOENT ? 0 : r;
}

int code_pack(struct session *session, const char *namespace, const char *path, struct code **ret,
              struct error *err)
{
    AUTO_CODE struct code *code = xmalloc(sizeof *code);
    *code = (struct code){.namespace = namespace, .path = xstrdup(path), .bundle = -1};
    int r = pack(session, code, err);
    if (r == 0)
        r = digest_file(code->bundle, &code->digest, err);
    if (r == 0)
        r = bundle_list(code->bundle, remember_file, code, err);
    if (r == 0)
        r = ask_server(session, code, err);
    if (r < 0)
        return r;
    read_package_main(code);
    *ret = take_ptr(&code);
    return 0;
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
    struct client_request request = {
        .method = "POST",
        .path = path,
        .file = &bundle,
        .content_type = "application/x-tar",
        .timeout_ms = UPLOAD_PATIENCE_MS,
    };
    AUTO_JSON json_t *stored = NULL;
    r = session_call(session, &request, NULL, &stored, err);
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
    free(freeing->package_main);
    free(freeing->path);
}

static char *make_valid(const char *text)
{
    struct buffer name = {0};
    for (bool gap = false; *text && name.length + gap < NAME_LONGEST; text++) {
        int letter = tolower((unsigned char)*text);
        if (!isascii(letter) || (!isalnum(letter) && letter != '_')) {
            gap = name.length > 0;
            continue;
        }
        if (gap)
            buffer_append_byte(&name, '-');
        buffer_append_byte(&name, (char)letter);
        gap = false;
    }
    return name.length ? buffer_take(&name) : NULL;
}

char *code_name(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    char *base = basename(copy);
    AUTO_FREE char *resolved = NULL;
    if ((text_equal(base, ".") || text_equal(base, "..")) && (resolved = realpath(path, NULL)))
        base = basename(resolved);

    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)) {
        const char *suffix = bundle_archive_suffix(base);
        suffix = suffix ? suffix : strrchr(base, '.');
        if (suffix && suffix != base)
            base[suffix - base] = '\0';
    }
    return make_valid(base);
}
