#include "triggers/nats/jetstream.h"

#include "base/text.h"
#include "triggers/nats/convert.h"

enum { CODE_NOT_FOUND = 404, ERROR_MESSAGE_TOO_LARGE = 10054, ERROR_HEADER_TOO_LARGE = 10097 };

void jetstream_ask(struct link *link, json_t *request, link_done_fn *done, void *arg,
                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *rest = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *subject = xasprintf("$JS.API.%s", rest);

    AUTO_EVENT struct event content = {0};
    if (request)
        json_append(&content.body, request);
    json_decref(request);
    link_request(link, subject, &content, done, arg);
}

void jetstream_ask_streams(struct link *link, const char *subject, link_done_fn *done, void *arg)
{
    jetstream_ask(link, json_pack("{ss}", "subject", subject), done, arg, "STREAM.NAMES");
}

int jetstream_read(int result, const char *reason, natsMsg *reply, json_t **ret, struct error *err)
{
    if (result == -ENOENT)
        return error_say(err, -ENOTSUP, "JetStream does not answer; is it enabled?");
    if (result < 0)
        return error_say(err, result, "%s", reason);

    AUTO_JSON json_t *answer = NULL;
    if (json_parse(convert_body(reply), &answer, err) < 0)
        return error_wrap(err, -EPROTO, "JetStream's answer");
    if (!json_object_get(answer, "error")) {
        *ret = take_ptr(&answer);
        return 0;
    }

    int64_t detail = json_int_at(answer, "error.err_code", 0);
    int code = -EIO;
    if (json_int_at(answer, "error.code", 0) == CODE_NOT_FOUND)
        code = -ENOENT;
    else if (detail == ERROR_MESSAGE_TOO_LARGE || detail == ERROR_HEADER_TOO_LARGE)
        code = -EINVAL;
    return error_say(err, code, "%s", json_text_at(answer, "error.description", "it failed"));
}

/* $JS.ACK.[DOMAIN.ACCOUNT.]STREAM.CONSUMER.DELIVERIES.SEQUENCE.CONSUMER_SEQUENCE.TIME.PENDING */
bool jetstream_read_place(const char *ack_subject, struct jetstream_place *ret)
{
    enum { SHORT_FORM = 9, LONG_FORM = 11, SEQUENCE_FROM_END = 4, TIME_FROM_END = 2 };
    struct slice rest = slice_of(ack_subject ?: ""), tokens[LONG_FORM];
    if (!slice_starts_with(rest, SLICE("$JS.ACK.")))
        return false;
    size_t count = 0;
    while (rest.length && count < LONG_FORM)
        tokens[count++] = slice_split(&rest, '.');

    int64_t sequence, stored_ns;
    if ((count != SHORT_FORM && count != LONG_FORM) ||
        text_parse_number(tokens[count - SEQUENCE_FROM_END], &sequence) < 0 ||
        text_parse_number(tokens[count - TIME_FROM_END], &stored_ns) < 0)
        return false;
    *ret = (struct jetstream_place){sequence, stored_ns / NANOSECONDS_IN_MS};
    return true;
}
