#include "http/access_log.h"

#include "base/log_format.h"

/* A line must stay short enough for a pipe to take it whole. */
enum { LONGEST_PATH = 512, LONGEST_TEXT = 160 };

static void add_text(struct log_entry *entry, const char *name, struct slice text, size_t longest)
{
    if (text.length)
        log_entry_text(entry, name, (struct slice){text.data, MIN(text.length, longest)});
}

void http_log_access(const struct http_request *request, const struct http_summary *summary,
                     const char *listener, struct slice client)
{
    struct log_entry entry = log_entry_begin("request");
    log_entry_text(&entry, "listener", slice_of(listener));
    add_text(&entry, "client", client, LONGEST_TEXT);
    add_text(&entry, "method", request->method, LONGEST_TEXT);
    add_text(&entry, "host", request->host, LONGEST_TEXT);
    add_text(&entry, "path", request->path, LONGEST_PATH); /* A query may hold a key. */
    add_text(&entry, "protocol", request->protocol, LONGEST_TEXT);
    log_entry_number(&entry, "status", (uint64_t)summary->status);
    log_entry_thousandths(&entry, "durationMs", (uint64_t)summary->duration_us);
    log_entry_number(&entry, "received", (uint64_t)summary->received);
    log_entry_number(&entry, "sent", (uint64_t)summary->sent);
    add_text(&entry, "requestId", request->id, LONGEST_TEXT);

    const char *name;
    json_t *remark;
    json_object_foreach((json_t *)summary->remarks, name, remark)
        add_text(&entry, name, slice_of(json_string_value(remark)), LONGEST_TEXT);
    add_text(&entry, "userAgent", http_request_header(request, SLICE("user-agent")), LONGEST_TEXT);
    log_entry_end(&entry);
}
