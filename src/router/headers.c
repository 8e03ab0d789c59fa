#include "router/headers.h"

#include "guard/cors.h"
#include "model/cloudevent.h"

/* WSGI, Rack and CGI show Kaon_Caller and Kaon-Caller as one and the same. */
static bool is_ours(struct slice name)
{
    struct slice prefix = SLICE("kaon");
    return name.length > prefix.length &&
           (name.data[prefix.length] == '-' || name.data[prefix.length] == '_') &&
           slice_equal_nocase((struct slice){name.data, prefix.length}, prefix);
}

/* A token of the platform's lets its holder pass on someone else's event. A function's does not. */
static bool speaks_for_others(const struct origin *origin)
{
    return origin->authenticated && !origin->depth;
}

struct slice headers_trigger(const struct http_request *request, const struct origin *origin)
{
    return speaks_for_others(origin) ? http_request_header(request, SLICE("kaon-trigger"))
                                     : origin->trigger;
}

static bool is_from_trigger(struct slice name)
{
    return slice_equal(name, SLICE("kaon-trigger")) || slice_equal(name, SLICE("kaon-attempt")) ||
           slice_equal(name, SLICE("kaon-topic")) || slice_equal(name, SLICE("kaon-key"));
}

/* Those that the router writes itself. */
static bool names_the_caller(struct slice name)
{
    return slice_equal(name, SLICE("x-forwarded-for")) ||
           slice_equal(name, SLICE("x-forwarded-proto")) ||
           slice_equal(name, SLICE("x-forwarded-host")) || slice_equal(name, SLICE("forwarded"));
}

/* X-Forwarded-Port, -Prefix, -User and so on, also as CGI would spell them. */
static bool is_word_of_proxy(struct slice name)
{
    struct slice prefix = SLICE("x-forwarded-");
    if (name.length < prefix.length)
        return false;
    for (size_t i = 0; i < prefix.length; i++)
        if ((name.data[i] == '_' ? '-' : name.data[i]) != prefix.data[i])
            return false;
    return true;
}

static bool reaches_function(const struct http_header *header, const struct origin *origin,
                             const struct sender *sender)
{
    struct slice name = header->name;
    if (header->hop_by_hop)
        return false;
    if (is_ours(name))
        return speaks_for_others(origin) && is_from_trigger(name);
    if (origin->authenticated && slice_equal(name, SLICE("authorization")))
        return false; /* the platform's own token */
    if (origin->spent_header && slice_equal(name, slice_of(origin->spent_header)))
        return false;
    if (slice_starts_with(name, SLICE("ce-")))
        return origin->cloud_events && !origin->structured;
    if (origin->structured && slice_equal(name, SLICE("content-type")))
        return false;
    if (speaks_for_others(origin))
        return true;
    if (names_the_caller(name))
        return false;
    return !is_word_of_proxy(name) || (sender->is_proxied && !memchr(name.data, '_', name.length));
}

static void append_forwarded(struct buffer *out, const struct http_request *request,
                             const struct origin *origin, struct slice name, struct slice value)
{
    if (value.length && !(speaks_for_others(origin) && http_request_header(request, name).data))
        http_append_header(out, name, value);
}

static void append_target(struct buffer *out, const struct http_request *request)
{
    buffer_append(out, SLICE("kaon-target: "));
    buffer_append(out, request->path);
    if (request->query.data) {
        buffer_append_byte(out, '?');
        buffer_append(out, request->query);
    }
    buffer_append(out, SLICE("\r\n"));
}

void headers_for_instance(struct buffer *out, const struct http_request *request,
                          const struct origin *origin)
{
    struct sender sender = sender_of(origin->proxies, request);
    struct slice path = origin->path.length ? origin->path : SLICE("/");
    http_append_request_line(out, request->method, path, request->query);
    http_append_header(out, SLICE("host"),
                       request->host.length ? request->host : SLICE("localhost"));
    for (size_t i = 0; i < request->header_count; i++)
        if (reaches_function(&request->headers[i], origin, &sender))
            http_append_header(out, request->headers[i].name, request->headers[i].value);

    /* A calling function is known by its name, in a cluster too. */
    if (!origin->depth)
        append_forwarded(out, request, origin, SLICE("x-forwarded-for"), sender.address);
    append_forwarded(out, request, origin, SLICE("x-forwarded-proto"),
                     sender.secure ? SLICE("https") : SLICE("http"));
    append_forwarded(out, request, origin, SLICE("x-forwarded-host"), sender.host);
    http_append_header(out, SLICE("kaon-request-id"), request->id);
    if (origin->trigger.length)
        http_append_header(out, SLICE("kaon-trigger"), origin->trigger);
    buffer_append(out, origin->identity);
    if (origin->params.length)
        http_append_header(out, SLICE("kaon-params"), origin->params);
    if (origin->outline)
        http_append_header(out, SLICE("kaon-route"), slice_of(origin->outline));
    if (origin->stripped)
        append_target(out, request);
    if (origin->depth) {
        http_append_header(out, SLICE("kaon-caller"), origin->caller);
        http_append_number_header(out, SLICE("kaon-depth"), origin->depth);
    }
}

int headers_from_envelope(struct buffer *head, struct buffer *body, struct error *err)
{
    AUTO_EVENT struct event event = {.body = *body};
    event_add_header(&event, SLICE("content-type"), SLICE(CLOUDEVENT_MEDIA_TYPE));
    int r = cloudevent_unwrap(&event, err);
    *body = event.body;
    event.body = (struct buffer){0};
    if (r < 0)
        return r;

    AUTO_BUFFER struct buffer id = {0};
    event_encode_attribute(slice_of(event.id), &id);
    http_append_header(head, SLICE("ce-id"), buffer_slice(&id));
    buffer_append(head, buffer_slice(&event.headers));
    return 0;
}

void headers_for_caller(struct http_request *request, const struct http_head *reply, bool has_cors)
{
    for (size_t i = 0; i < reply->header_count; i++) {
        const struct http_header *header = &reply->headers[i];
        if (!header->hop_by_hop && !is_ours(header->name) &&
            !(has_cors && cors_owns_header(header->name)))
            http_response_header(request, header->name, header->value);
    }
}
