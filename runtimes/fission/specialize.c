/* Fission's load request, and the place where an image expects the code. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/copy.h"
#include "base/fs.h"
#include "fission/environment.h"
#include "native/wire.h"

enum { CONNECT_TIMEOUT_MS = 5000, LONGEST_QUOTE = 800 };

static char *code_path(const struct environment *environment)
{
    const char *name = "deployarchive";
    if (environment->version == 1)
        name = "user";
    else if (environment->names_code_by_uid)
        name = json_text_at(environment->load, "function.uid", name);
    return xasprintf("%s/%s", environment->folder, name);
}

/* The one file in the working folder, or NULL if that holds anything else. The caller frees it. */
static char *find_lone_file(void)
{
    AUTO_FOLDER DIR *folder = opendir(".");
    const struct dirent *first = folder ? fs_next_entry(folder) : NULL;
    struct stat status;
    if (!first || lstat(first->d_name, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_FREE char *name = xstrdup(first->d_name);
    return fs_next_entry(folder) ? NULL : take_ptr(&name);
}

static json_t *load_request(const struct environment *environment, const char *path)
{
    const json_t *function = json_at(environment->load, "function");
    json_t *metadata = json_pack("{sO* sO* sO* so}", "name", json_at(function, "name"), "namespace",
                                 json_at(function, "namespace"), "uid", json_at(function, "uid"),
                                 "resourceVersion",
                                 json_sprintf("%" PRId64, json_int_at(function, "revision", 0)));
    return json_pack("{ss ss ss so sI}", "filepath", path, "functionName",
                     json_text_at(environment->load, "handler", ""), "url", "", "FunctionMetadata",
                     metadata, "envVersion", (json_int_t)environment->version);
}

static int send_request(const struct environment *environment, const char *path, struct wire *image)
{
    bool is_first_version = environment->version == 1;
    AUTO_BUFFER struct buffer body = {0};
    if (!is_first_version) {
        AUTO_JSON json_t *request = load_request(environment, path);
        json_append(&body, request);
    }
    AUTO_FREE char *head =
        xasprintf("POST %s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Type: %s\r\n"
                  "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                  is_first_version ? "/specialize" : "/v2/specialize", environment->address.port,
                  is_first_version ? "text/plain" : "application/json", body.length);
    return wire_send(image, slice_of(head), buffer_slice(&body));
}

static int explain_refusal(struct wire *image, struct error *err)
{
    AUTO_BUFFER struct buffer body = {0};
    struct slice piece;
    while (body.length < LONGEST_QUOTE && wire_has_more_body(image) &&
           wire_read_piece(image, &piece) == 0)
        buffer_append(&body, piece);
    body.length = MIN(body.length, LONGEST_QUOTE);
    return error_say(err, -EINVAL,
                     "the environment's image did not load the code, and `kaon logs` may say why; "
                     "it answered %d%s%s",
                     wire_head(image)->status, body.length ? ": " : "", buffer_string(&body));
}

/* The gate keeps the loadTimeout. */
int environment_specialize(const struct environment *environment, struct error *err)
{
    AUTO_FREE char *path = code_path(environment);
    AUTO_FREE char *lone_file = find_lone_file();
    int r = copy_tree(lone_file ?: ".", path, COPY_KEEPING_LINKS, err);
    if (r < 0)
        return error_wrap(err, r, "hand the code to the environment's image");

    int fd = loopback_connect(environment->address, CONNECT_TIMEOUT_MS);
    if (fd < 0)
        return error_set(err, fd, "connect to the environment's image");
    AUTO_WIRE struct wire *image = wire_new(fd);
    r = send_request(environment, path, image);
    if (r < 0)
        return error_set(err, r, "ask the environment's image to load the code");
    r = wire_read_response(image, err);
    if (r < 0)
        return error_wrap(err, r, "the environment's image did not answer the load request");
    return wire_head(image)->status < 300 ? 0 : explain_refusal(image, err);
}
