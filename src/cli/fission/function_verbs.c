#include "cli/fission/function_verbs.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"
#include "bundle/bundle.h"
#include "cli/answer.h"
#include "cli/fission/fields.h"
#include "cli/fission/noun.h"
#include "cli/log_reader.h"
#include "cli/payload.h"
#include "http/percent.h"

#define LARGEST_FILE (256 * MIB)
#define NO_TIMEOUT_MS (73 * HOUR_MS)

/* The native Function, which the caller owns. One that `kaon deploy` made will do too. */
static int open_function(const struct arguments *arguments, struct errand *errand, json_t **ret,
                         struct error *err)
{
    AUTO_JSON json_t *entry = NULL;
    int r = noun_open_named(&function_noun, arguments, errand, &entry, err);
    if (r == 0)
        *ret = json_deep_copy(entry_native(entry, KIND_FUNCTION));

    const char *name = arguments_value(arguments, "name", "");
    struct error ignored;
    if (r != -ENOENT || !errand->session || name_check(name, &ignored) < 0)
        return r;
    return session_get(errand->session, session_refer(errand->session, KIND_FUNCTION, name), "",
                       ret, err);
}

/* test */

static void append_target(const struct arguments *arguments, struct buffer *out)
{
    const char *subpath = arguments_value(arguments, "subpath", "");
    buffer_printf(out, "/invoke%s", *subpath && *subpath != '/' ? "/" : "");
    for (const unsigned char *byte = (const unsigned char *)subpath; *byte; byte++)
        buffer_printf(out, isgraph(*byte) && *byte != '#' ? "%c" : "%%%02X", *byte);

    AUTO_JSON json_t *parameters = arguments_list(arguments, "query");
    size_t i;
    json_t *parameter;
    json_array_foreach(parameters, i, parameter) {
        struct slice value = slice_of(json_string_value(parameter));
        buffer_append_byte(out, strchr(buffer_string(out), '?') ? '&' : '?');
        percent_encode(slice_split(&value, '='), out);
        buffer_append_byte(out, '=');
        percent_encode(value, out);
    }
}

/* Unlike that of `kaon call`, the body is never a file's name, and its type is not guessed. */
static int read_payload(const struct arguments *arguments, struct payload *payload,
                        struct error *err)
{
    AUTO_FREE struct given_flag *headers = xcalloc(arguments->flag_count + 1, sizeof *headers);
    struct arguments only_headers = {.flags = headers};
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (text_equal(arguments->flags[i].flag->name, "header"))
            headers[only_headers.flag_count++] = arguments->flags[i];
    buffer_append(&payload->body, slice_of(arguments_value(arguments, "body", "")));
    payload->typed = true;
    return payload_read(&only_headers, payload, err);
}

static int read_timeout(const struct arguments *arguments, int64_t *ret_ms, struct error *err)
{
    const char *text = arguments_value(arguments, "timeout", "0");
    int64_t ms = 0;
    if (*text != '-' && duration_parse(text, &ms, err) < 0)
        return error_wrap(err, WRONG_USAGE, "--timeout");
    *ret_ms = ms ?: NO_TIMEOUT_MS;
    return 0;
}

static int test_function(const struct arguments *arguments, struct error *err)
{
    AUTO_JSON json_t *methods = NULL;
    AUTO_PAYLOAD struct payload payload = {0};
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *function = NULL;
    int64_t timeout_ms = 0;
    int r = fields_read_methods(arguments, &methods, err);
    if (r == 0 && json_array_size(methods) > 1)
        r = usage_error(err, "a call has only one --method");
    if (r == 0)
        r = read_timeout(arguments, &timeout_ms, err);
    if (r == 0)
        r = read_payload(arguments, &payload, err);
    if (r == 0)
        r = open_function(arguments, &errand, &function, err);
    if (r < 0)
        return r;

    AUTO_BUFFER struct buffer target = {0};
    append_target(arguments, &target);
    AUTO_FREE char *path = reference_path(reference_of(function), buffer_string(&target));
    struct client_request request =
        payload_request(&payload, json_string_value(json_array_get(methods, 0)), path);
    request.timeout_ms = timeout_ms;
    request.on_head = answer_on_head;
    request.on_data = answer_on_data;

    AUTO_ANSWER struct answer answer = answer_start(arguments);
    r = session_call(errand.session, &request, &answer, NULL, err);
    return answer_conclude(&answer, arguments_value(arguments, "name", ""), r, err);
}

static const struct foreign_flag test_flags[] = {
    {{"method", "METHOD", "GET, even if there is a body"}},
    {{"body", "TEXT", "The body", .letter = 'b'}},
    {{"header", "'Name: value'", "Add a header", .letter = 'H', .repeats = true}},
    {{"query", "KEY=VALUE", "Add to the query", .letter = 'q', .repeats = true}},
    {{"subpath", "PATH", "The path that the function sees (/)"}},
    {{"timeout", "DURATION", "How long to wait (as long as the function may take)", .letter = 't'}},
    {{0}},
};

const struct foreign_command function_test_verb = {
    .name = "test",
    .summary = "Call a function and print its answer",
    .flags = {name_flags, test_flags},
    .run = test_function,
};

/* log */

static void print_text(const json_t *line, void *arg)
{
    (void)arg;
    bool ours = text_equal(json_text_at(line, "stream", ""), "platform");
    print("%s%s", ours ? "kaon: " : "", json_text_at(line, "text", ""));
}

static int show_log(const struct arguments *arguments, struct error *err)
{
    struct log_query query = {
        .tail = arguments_value(arguments, "recordcount", "20"),
        .request = arguments_value(arguments, "request-id", NULL),
        .follow = arguments_switch(arguments, "follow"),
        .show = arguments_switch(arguments, "detail") ? NULL : print_text,
    };
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *function = NULL;
    int r = fields_read_number("recordcount", query.tail, &(int64_t){0}, err);
    if (r == 0)
        r = open_function(arguments, &errand, &function, err);
    if (r < 0)
        return r;
    query.function = reference_of(function);
    AUTO_LOG_READER struct log_reader *reader = log_reader_start(errand.session, &query);
    return log_reader_wait(reader, err);
}

static const struct foreign_flag log_flags[] = {
    {{"follow", .help = "Go on printing new lines", .letter = 'f'}},
    {{"detail", .help = "Add each line's time, revision and call", .letter = 'd'}},
    {{"recordcount", "N", "Start with the last N lines (20)"}},
    {{"request-id", "ID", "Only the lines of one call"}},
    {{"all-pods", .help = "The lines of every instance, as without it"}},
    {{"pod"}, .refusal = "a function has one log for all of its instances"},
    {{"dbtype"}, .refusal = "the server keeps the logs itself"},
    {{0}},
};

const struct foreign_command function_log_verb = {
    .name = "log",
    .aliases = "logs",
    .summary = "Print what a function has written",
    .flags = {name_flags, log_flags},
    .run = show_log,
};

/* get */

static int save_piece(struct slice bytes, void *fd)
{
    return fs_write_all(*(int *)fd, bytes);
}

static void note_file(const char *path, bool program, void *paths)
{
    (void)program;
    json_array_append_new(paths, json_string_nocheck(path));
}

static int print_code(int bundle, struct error *err)
{
    AUTO_JSON json_t *paths = json_array();
    AUTO_BUFFER struct buffer bytes = {0};
    int r = bundle_list(bundle, note_file, paths, err);
    if (r < 0)
        return r;
    if (json_array_size(paths) == 1) {
        const char *path = json_string_value(json_array_get(paths, 0));
        r = bundle_read_file(bundle, path, LARGEST_FILE, &bytes, err);
        return r < 0 ? r : print_body(buffer_slice(&bytes), err);
    }
    if (isatty(STDOUT_FILENO))
        return error_say(err, -EINVAL,
                         "the code is a tar of %zu files: send it to a file or a pipe",
                         json_array_size(paths));
    r = lseek(bundle, 0, SEEK_SET) < 0 ? -errno : fs_copy(bundle, STDOUT_FILENO);
    return r < 0 ? error_set(err, r, "write the output") : 0;
}

static int get_code(const struct arguments *arguments, struct error *err)
{
    AUTO_ERRAND struct errand errand = {0};
    AUTO_JSON json_t *function = NULL;
    AUTO_CLOSE int bundle = -1;
    int r = open_function(arguments, &errand, &function, err);
    const char *digest = json_text_at(function, "spec.source.digest", NULL);
    if (r == 0 && !digest)
        r = error_say(err, -ENOENT, "%s runs an image, and has no code", object_name(function));
    if (r == 0)
        r = fs_open_temporary(NULL, &bundle, err);
    if (r < 0)
        return r;

    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles/%s", errand.namespace, digest);
    struct client_request request = {.path = path, .on_data = save_piece};
    r = session_call(errand.session, &request, &bundle, NULL, err);
    return r < 0 ? r : print_code(bundle, err);
}

const struct foreign_command function_get_verb = {
    .name = "get",
    .summary = "Print a function's code: its only file, or else a tar",
    .flags = {name_flags},
    .run = get_code,
};
