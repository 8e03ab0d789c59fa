#include "controller/console.h"

#include "base/text.h"
#include "controller/console_files.h"

#define PAGE "index.html"

/* The page shows what functions and their callers wrote. Should any of that ever be taken for
 * markup, it can still run nothing and send nothing away. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

#define ABSENT                                                                                \
    "This kaon was built without its console, which needs Node, npm and a package registry. " \
    "With those at hand, run `make` again and restart the server."

static const struct console_file *find_file(const char *name)
{
    for (const struct console_file *file = console_files; file->name; file++)
        if (text_equal(file->name, name))
            return file;
    return NULL;
}

/* Whether a weight is "q=0", with or without decimals. */
static bool is_refusal(struct slice weight)
{
    weight = slice_trim(weight);
    for (size_t i = strlen("q="); i < weight.length; i++)
        if (weight.data[i] != '0' && weight.data[i] != '.')
            return false;
    return weight.length > 0;
}

static bool accepts_gzip(const struct http_request *request)
{
    for (struct slice rest = http_request_header(request, SLICE("accept-encoding")); rest.length;) {
        struct slice choice = slice_split(&rest, ',');
        if (slice_equal_nocase(slice_trim(slice_split(&choice, ';')), SLICE("gzip")))
            return !is_refusal(choice);
    }
    return false;
}

static bool has_cached(const struct http_request *request, const char *tag)
{
    struct slice tags = http_request_header(request, SLICE("if-none-match"));
    return tags.length && memmem(tags.data, tags.length, tag, strlen(tag));
}

static void add_safeguards(struct http_request *request)
{
    http_response_preset(request, SLICE("Content-Security-Policy"), SLICE(POLICY));
    http_response_preset(request, SLICE("Cross-Origin-Opener-Policy"), SLICE("same-origin"));
    http_response_preset(request, SLICE("Cross-Origin-Resource-Policy"), SLICE("same-origin"));
    http_response_preset(request, SLICE("Referrer-Policy"), SLICE("no-referrer"));
    http_response_preset(request, SLICE("X-Content-Type-Options"), SLICE("nosniff"));
}

static void send_file(struct http_request *request, const struct console_file *file)
{
    bool is_gzipped = accepts_gzip(request);
    AUTO_FREE char *tag = xasprintf("\"%s%s\"", file->digest, is_gzipped ? "-gzip" : "");
    bool is_cached = has_cached(request, tag);
    struct slice bytes = is_gzipped ? file->gzipped : file->plain;

    http_response_begin(request, is_cached ? 304 : 200);
    http_response_header(request, SLICE("Content-Type"), slice_of(file->media_type));
    http_response_header(request, SLICE("Cache-Control"),
                         file->is_lasting ? SLICE("max-age=31536000, immutable")
                                          : SLICE("no-cache"));
    http_response_header(request, SLICE("ETag"), slice_of(tag));
    http_response_header(request, SLICE("Vary"), SLICE("Accept-Encoding"));
    if (is_gzipped)
        http_response_header(request, SLICE("Content-Encoding"), SLICE("gzip"));
    http_response_body(request, (int64_t)bytes.length);
    http_response_write(request, bytes);
    http_response_end(request);
}

void console_serve(const struct call *call)
{
    struct http_request *request = call->request;
    const struct console_file *file = find_file(call->item ?: PAGE);
    add_safeguards(request);
    if (file)
        send_file(request, file);
    else if (!find_file(PAGE))
        http_respond_problem(request, 404, ABSENT);
    else
        http_respond_problem(request, 404, "the console has no such file; reload its page");
}
