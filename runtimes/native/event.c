#include "native/event.h"

#include "base/clock.h"
#include "base/text.h"

struct kaon_context event_describe_function(const json_t *load)
{
    return (struct kaon_context){
        .function_name = json_text_at(load, "function.name", ""),
        .function_namespace = json_text_at(load, "function.namespace", ""),
        .runtime = json_text_at(load, "function.runtime", ""),
        .revision = json_int_at(load, "function.revision", 0),
        .memory_limit = json_int_at(load, "function.memory", 0),
    };
}

/* Unlike percent_decode, which refuses the whole text. plus is what a "+" stands for. */
static char *unescape(char *text, char plus)
{
    char *decoded = text;
    for (const char *at = text; *at; at++) {
        int high = *at == '%' ? http_hex_value(at[1]) : -1;
        int low = high >= 0 ? http_hex_value(at[2]) : -1;
        if (low >= 0 && (high || low)) {
            *decoded++ = (char)(high * 16 + low);
            at += 2;
        } else {
            *decoded++ = (char)(*at == '+' ? plus : *at);
        }
    }
    *decoded = '\0';
    return text;
}

char *event_decode(struct arena *arena, struct slice text)
{
    char *copy = arena_copy(arena, text);
    return copy ? unescape(copy, '+') : NULL;
}

const char *event_target(struct arena *arena, const struct kaon_event *event)
{
    const char *query = event->query_string;
    return *query ? arena_printf(arena, "%s?%s", event->path, query) : event->path;
}

const char *event_find(struct kaon_fields fields, const char *name)
{
    for (size_t i = 0; i < fields.count; i++)
        if (strcmp(fields.items[i].name, name) == 0)
            return fields.items[i].value;
    return NULL;
}

static struct kaon_fields read_pairs(struct arena *arena, const char *text)
{
    if (!text || !*text)
        return (struct kaon_fields){0};
    size_t most = 1;
    for (const char *at = text; (at = strchr(at, '&')); at++)
        most++;

    struct kaon_field *items = arena_allocate(arena, most * sizeof *items);
    size_t count = 0;
    char *rest = arena_copy(arena, slice_of(text));
    for (char *pair; (pair = strsep(&rest, "&"));) {
        if (!*pair)
            continue;
        items[count].name = unescape(strsep(&pair, "="), ' ');
        items[count++].value = pair ? unescape(pair, ' ') : "";
    }
    return (struct kaon_fields){items, count};
}

static struct kaon_fields read_headers(struct arena *arena, const struct http_head *head)
{
    struct kaon_field *items = arena_allocate(arena, head->header_count * sizeof *items);
    for (size_t i = 0; i < head->header_count; i++) {
        items[i].name = arena_copy(arena, head->headers[i].name);
        items[i].value = arena_copy(arena, head->headers[i].value);
    }
    return (struct kaon_fields){items, head->header_count};
}

static int64_t read_number(struct kaon_fields headers, const char *name, int64_t fallback)
{
    const char *text = event_find(headers, name);
    int64_t number;
    return text && text_parse_number(slice_of(text), &number) == 0 ? number : fallback;
}

static const char *read_attribute(struct arena *arena, struct kaon_fields headers, const char *name)
{
    const char *text = event_find(headers, name);
    return text ? event_decode(arena, slice_of(text)) : NULL;
}

static const char *default_source(struct arena *arena, const struct kaon_context *context)
{
    const char *name = context->trigger ? context->trigger : context->function_name;
    size_t size = sizeof "/kaon//" + strlen(context->function_namespace) + strlen(name);
    char *source = arena_allocate(arena, size);
    stpcpy(stpcpy(stpcpy(stpcpy(source, "/kaon/"), context->function_namespace), "/"), name);
    return source;
}

/* Calls come many to the millisecond, and writing a time is a good part of one's cost. */
static const char *arrival_time(void)
{
    static _Thread_local int64_t written_ms;
    static _Thread_local struct timestamp written;
    int64_t now_ms = clock_wall_ms();
    if (now_ms != written_ms)
        written = timestamp_of(now_ms);
    written_ms = now_ms;
    return written.text;
}

static void read_attributes(struct arena *arena, struct kaon_event *event,
                            const struct kaon_context *context)
{
    struct kaon_fields headers = event->headers;
    event->id = read_attribute(arena, headers, "ce-id") ?: context->request_id;
    event->source = read_attribute(arena, headers, "ce-source") ?: default_source(arena, context);
    event->type = read_attribute(arena, headers, "ce-type") ?: "kaon.http";
    event->time = read_attribute(arena, headers, "ce-time") ?: arrival_time();
    event->subject = read_attribute(arena, headers, "ce-subject");
    event->topic = read_attribute(arena, headers, "kaon-topic");
    event->key = read_attribute(arena, headers, "kaon-key");
    event->attempt = read_number(headers, "kaon-attempt", 1);
}

void event_read(const struct wire *wire, struct arena *arena, struct kaon_event *event,
                struct kaon_context *context)
{
    const struct http_head *head = wire_head(wire);
    *event = (struct kaon_event){
        .method = arena_copy(arena, head->method),
        .path = arena_copy(arena, head->path),
        .query_string = arena_copy(arena, head->query) ?: "",
        .headers = read_headers(arena, head),
    };
    event->query = read_pairs(arena, event->query_string);
    event->params = read_pairs(arena, event_find(event->headers, "kaon-params"));

    context->request_id = event_find(event->headers, "kaon-request-id") ?: "";
    context->trigger = event_find(event->headers, "kaon-trigger");
    context->caller = event_find(event->headers, "kaon-caller");
    context->deadline = read_number(event->headers, "kaon-deadline", 0);
    read_attributes(arena, event, context);
}

bool event_is_own_header(const char *name)
{
    return slice_starts_with(slice_of(name), SLICE("kaon-")) && strcmp(name, "kaon-auth") != 0 &&
           strcmp(name, "kaon-user") != 0 && strcmp(name, "kaon-claims") != 0;
}
