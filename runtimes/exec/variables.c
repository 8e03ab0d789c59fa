#include "exec/variables.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

static void set(json_t *variables, const char *name, const char *value)
{
    if (value)
        json_object_set_new_nocheck(variables, name, json_string_nocheck(value));
}

static void set_number(json_t *variables, const char *name, int64_t number)
{
    json_object_set_new_nocheck(variables, name, json_sprintf("%" PRId64, number));
}

/* Whether text has letters, digits and marks only, and at least one. */
static bool is_made_of(const char *text, const char *marks)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(marks, *at))
            return false;
    return *text != '\0';
}

/* HTTP_PROXY and its kin would send the program's own requests wherever a caller likes, and
 * x_forwarded_for would pass for the header that the router vouches for. */
static bool is_passed_on(const char *header)
{
    return is_made_of(header, "-") && !slice_starts_with(slice_of(header), SLICE("proxy")) &&
           !event_is_own_header(header) && !text_equal(header, "transfer-encoding") &&
           !text_equal(header, "content-length");
}

static void set_header(json_t *variables, const struct kaon_field *header)
{
    AUTO_FREE char *name = xasprintf("HTTP_%s", header->name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));

    const char *earlier = json_string_value(json_object_get(variables, name));
    const char *joint = text_equal(header->name, "cookie") ? "; " : ", ";
    AUTO_FREE char *joined = earlier ? xasprintf("%s%s%s", earlier, joint, header->value) : NULL;
    set(variables, name, joined ?: header->value);
}

/* A shell has no easy way to decode a query. The first value of a name wins. */
static void set_fields(json_t *variables, const char *prefix, struct kaon_fields fields)
{
    for (size_t i = 0; i < fields.count; i++) {
        AUTO_FREE char *name = xasprintf("%s%s", prefix, fields.items[i].name);
        if (is_made_of(fields.items[i].name, "_") && !json_object_get(variables, name))
            set(variables, name, fields.items[i].value);
    }
}

static void set_request(json_t *variables, struct arena *arena, const struct kaon_event *event)
{
    set(variables, "REQUEST_METHOD", event->method);
    set(variables, "REQUEST_URI", event_target(arena, event));
    set(variables, "PATH_INFO", event_decode(arena, slice_of(event->path)));
    set(variables, "QUERY_STRING", event->query_string);
    set(variables, "CONTENT_TYPE", event_find(event->headers, "content-type"));
    set_number(variables, "CONTENT_LENGTH", (int64_t)event->body_size);
    set(variables, "REMOTE_ADDR", event_find(event->headers, "x-forwarded-for"));
    for (size_t i = 0; i < event->headers.count; i++)
        if (is_passed_on(event->headers.items[i].name))
            set_header(variables, &event->headers.items[i]);
    set_fields(variables, "KAON_QUERY_", event->query);
    set_fields(variables, "KAON_PARAM_", event->params);
}

static void set_call(json_t *variables, const struct kaon_event *event,
                     const struct kaon_context *context)
{
    set(variables, "KAON_EVENT_ID", event->id);
    set(variables, "KAON_EVENT_SOURCE", event->source);
    set(variables, "KAON_EVENT_TYPE", event->type);
    set(variables, "KAON_EVENT_TIME", event->time);
    set(variables, "KAON_EVENT_SUBJECT", event->subject);
    set(variables, "KAON_EVENT_TOPIC", event->topic);
    set(variables, "KAON_EVENT_KEY", event->key);
    set_number(variables, "KAON_EVENT_ATTEMPT", event->attempt);
    set(variables, "KAON_REQUEST_ID", context->request_id);
    set(variables, "KAON_TRIGGER", context->trigger);
    set(variables, "KAON_CALLER", context->caller);
    set(variables, "KAON_DEPTH", event_find(event->headers, "kaon-depth"));
    set_number(variables, "KAON_DEADLINE", context->deadline);
}

void variables_describe_call(json_t *variables, struct arena *arena, const struct kaon_event *event,
                             const struct kaon_context *context)
{
    set_request(variables, arena, event);
    set_call(variables, event, context);
}

char **variables_join_ours(struct arena *arena, json_t *variables)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **all = arena_allocate(arena, (count + json_object_size(variables) + 1) * sizeof *all);
    memcpy(all, environ, count * sizeof *all);

    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value) {
        if (getenv(name))
            continue;
        struct buffer entry = {0};
        buffer_printf(&entry, "%s=%s", name, json_string_value(value));
        all[count++] = arena_adopt(arena, &entry);
    }
    all[count] = NULL;
    return all;
}
