#include "controller/call.h"

#include "base/log.h"
#include "base/shortage.h"
#include "base/text.h"
#include "model/nesting.h"
#include "model/scalar.h"

bool call_flag(const struct call *call, const char *name, bool *ret)
{
    AUTO_FREE char *text = http_request_parameter(call->request, name);
    if (!text || scalar_parse_boolean(text, ret) == 0)
        return true;
    http_respond_problem(call->request, 400, "the parameter %s must be true or false", name);
    return false;
}

bool call_number(const struct call *call, const char *name, int64_t *ret)
{
    AUTO_FREE char *text = http_request_parameter(call->request, name);
    if (!text || text_parse_number(slice_of(text), ret) == 0)
        return true;
    http_respond_problem(call->request, 400, "the parameter %s must be a whole number, 0 or more",
                         name);
    return false;
}

bool call_json(const struct call *call, json_t **ret)
{
    struct slice mark = SLICE("\xef\xbb\xbf");
    struct slice text = slice_skip(call->body, slice_starts_with(call->body, mark) * mark.length);

    AUTO_JSON json_t *body = NULL;
    struct error err;
    if (json_parse(text, &body, &err) < 0) {
        http_respond_problem(call->request, 400, "the body is %s", err.message);
        return false;
    }
    if (!json_is_object(body)) {
        http_respond_problem(call->request, 400, "the body must be a JSON object");
        return false;
    }
    if (nesting_depth(body) > NESTING_DEEPEST) {
        http_respond_problem(call->request, 400, "the body is nested deeper than the limit of %d",
                             NESTING_DEEPEST);
        return false;
    }
    *ret = take_ptr(&body);
    return true;
}

int call_status_of(int code)
{
    switch (code) {
    case -EPERM:
        return 403;
    case -ENOENT:
        return 404;
    case -EEXIST:
    case -ESTALE:
        return 409;
    case -ERANGE:
        return 410;
    case -ENOLCK:
        return 412;
    case -EFBIG:
        return 413;
    case -EINVAL:
        return 422;
    case -EBUSY:
    case -EHOSTDOWN:
        return 503;
    case -ENOSPC:
    case -EDQUOT:
        return 507;
    default:
        return shortage_is_cause(code) ? 503 : 500;
    }
}

void call_refuse(struct http_request *request, int status, const char *detail, const char *field)
{
    if (status == 500 || status == 507)
        log_error("%s", detail);
    json_t *members =
        field && *field ? json_pack("{so}", "field", json_text(slice_of(field))) : NULL;
    http_response_begin(request, status);
    http_response_problem(request, detail, members);
}

void call_answer(struct http_request *request, int status, const json_t *body, const char *change)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, body);
    buffer_append_byte(&text, '\n');

    http_response_begin(request, status);
    http_response_header(request, SLICE("Content-Type"), SLICE("application/json"));
    if (change) {
        http_response_header(request, SLICE("Kaon-Change"), slice_of(change));
        http_request_remark(request, "change", slice_of(change));
    }
    http_response_body(request, (int64_t)text.length);
    http_response_write(request, buffer_slice(&text));
    http_response_end(request);
}

void call_answer_empty(struct http_request *request)
{
    http_response_begin(request, 204);
    http_response_body(request, 0);
    http_response_end(request);
}
