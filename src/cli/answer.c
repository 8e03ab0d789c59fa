#include "cli/answer.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/output.h"

#define LARGEST_PROBLEM ((size_t)MIB)

const struct flag answer_flags[] = {
    {"include", .help = "Print the status and headers too", .letter = 'i'},
    {0},
};

struct answer answer_start(const struct arguments *arguments)
{
    return (struct answer){
        .show_head = arguments_has(arguments, "include"),
        .to_terminal = isatty(STDOUT_FILENO),
    };
}

void answer_release(struct answer *answer)
{
    buffer_release(&answer->held);
    free(answer->failure);
}

void answer_on_head(int status, const json_t *headers, void *arg)
{
    struct answer *answer = arg;
    answer->status = status;
    replace_string(&answer->failure, json_text_at(headers, "kaon-error", NULL));
    answer->from_platform =
        answer->failure || (status >= 400 && !json_at(headers, "kaon-request-id"));
    if (!answer->show_head)
        return;

    print("HTTP %d", status);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)headers, name, value) {
        AUTO_FREE char *prefix = xasprintf("%s: ", name);
        AUTO_FREE char *lines = indent(prefix, json_string_value(value));
        print("%s", *lines ? lines : prefix);
    }
    putchar('\n');
}

/* How many bytes at the end may be the start of a character, or of a CRLF, that is not all here. */
static size_t unfinished_length(struct slice text)
{
    if (text.length && text.data[text.length - 1] == '\r')
        return 1;
    for (size_t length = 1; length <= MIN(text.length, 3); length++) {
        struct slice tail = slice_skip(text, text.length - length);
        if ((tail.data[0] & 0xc0) == 0xc0)
            return text_is_utf8(tail) ? 0 : length;
    }
    return 0;
}

static void show_on_terminal(struct answer *answer, size_t count)
{
    AUTO_BUFFER struct buffer safe = {0};
    for (struct slice rest = {answer->held.data, count}; rest.length;) {
        size_t before = rest.length;
        struct slice line = slice_split(&rest, '\n');
        answer->line_open = line.length == before;
        if (!answer->line_open && line.length && line.data[line.length - 1] == '\r')
            line.length--;
        text_append_printable(&safe, line);
        buffer_append(&safe, answer->line_open ? SLICE("") : SLICE("\n"));
    }
    fputs(buffer_string(&safe), stdout);
    if (count)
        buffer_consume(&answer->held, count);
}

int answer_on_data(struct slice bytes, void *arg)
{
    struct answer *answer = arg;
    struct buffer *held = &answer->held;
    if (answer->from_platform) {
        bytes.length = MIN(bytes.length, LARGEST_PROBLEM - held->length);
        buffer_append(held, bytes);
    } else if (answer->to_terminal) {
        buffer_append(held, bytes);
        show_on_terminal(answer, held->length - unfinished_length(buffer_slice(held)));
    } else {
        fwrite(bytes.data, 1, bytes.length, stdout);
    }
    return fflush(stdout) == 0 ? 0 : -errno;
}

static void explain_failure(const char *name, struct answer *answer)
{
    const char *body = buffer_string(&answer->held);
    AUTO_JSON json_t *problem = json_loads(body, 0, NULL);
    AUTO_FREE char *detail = indent("", json_text_at(problem, "detail", body));
    AUTO_FREE char *trace = indent("", json_text_at(problem, "trace", ""));
    if (!answer->failure)
        note_error("%s", *detail ? detail : "the server refused the call");
    else
        note_error("%s failed with %d (%s):%s%s", name, answer->status, answer->failure,
                   strchr(detail, '\n') ? "\n" : " ", detail);
    if (*trace)
        note("%s", trace);
}

int answer_conclude(struct answer *answer, const char *name, int result, struct error *err)
{
    if (answer->from_platform) {
        explain_failure(name, answer);
        return error_reported(err);
    }
    show_on_terminal(answer, answer->held.length);
    if (answer->line_open)
        putchar('\n');

    /* The client counts every status but 2xx as a failure; a function may well redirect. */
    if (answer->status >= 400)
        return error_say(err, -EIO, "%s answered %d", name, answer->status);
    return answer->status >= 300 && result == -EIO ? 0 : result;
}

int print_body(struct slice body, struct error *err)
{
    AUTO_ANSWER struct answer answer = {.to_terminal = isatty(STDOUT_FILENO)};
    int r = answer_on_data(body, &answer);
    if (r < 0)
        return error_set(err, r, "write the output");
    return answer_conclude(&answer, "", 0, err);
}
