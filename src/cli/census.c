#include "cli/census.h"

#include "base/clock.h"
#include "base/text.h"

enum { PATIENCE_MS = 2000 };

/* NULL if it fails, or does not come by the deadline. */
static json_t *fetch(struct session *session, const char *path, int64_t deadline)
{
    struct client_request request = {.path = path, .timeout_ms = deadline - clock_now_ms()};
    json_t *reply = NULL;
    struct error ignored;
    if (request.timeout_ms > 0)
        session_call(session, &request, NULL, &reply, &ignored);
    return reply;
}

/* A refusal would stand in the audit log, though the user had asked for nothing. */
static bool may_list(struct session *session, int64_t deadline)
{
    AUTO_JSON json_t *identity = fetch(session, "/v1/identity", deadline);
    const char *namespace = json_text_at(identity, "namespace", session->namespace);
    return identity && !text_equal(json_text_at(identity, "role", NULL), "invoke") &&
           text_equal(namespace, session->namespace);
}

json_t *census_of_path(struct session *session, const char *path)
{
    int64_t deadline = clock_now_ms() + PATIENCE_MS;
    json_t *items = json_array();
    if (!may_list(session, deadline))
        return items;

    AUTO_FREE char *cursor = NULL;
    do {
        AUTO_BUFFER struct buffer page_path = {0};
        buffer_append(&page_path, slice_of(path));
        client_add_parameter(&page_path, "continue", cursor);
        AUTO_JSON json_t *page = fetch(session, buffer_string(&page_path), deadline);
        json_array_extend(items, json_at(page, "items"));
        replace_string(&cursor, json_text_at(page, "metadata.continue", ""));
    } while (*cursor);
    return items;
}

json_t *census_of_kind(struct session *session, const struct kind *kind)
{
    AUTO_FREE char *path = xasprintf("/v1/objects?kinds=%s&limit=1000", kind->plural);
    return census_of_path(session, path);
}
