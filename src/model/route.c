#include "model/route.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/text.h"
#include "http/message.h"
#include "http/percent.h"

enum {
    MAX_PATH_LENGTH = 2048,
    MAX_HOST_LENGTH = 260,
    MAX_METHODS = 32,
    MAX_MATCHED_LENGTH = 1024, /* one step can scan the whole segment */
    MATCH_STEPS = 10000,
    MATCH_HEAP_KIB = 1024,
};

struct route_pattern {
    pcre2_code *code;
    pcre2_match_context *limits;
};

static int compile_pattern(struct route_segment *segment, struct error *err)
{
    uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)segment->regex, PCRE2_ZERO_TERMINATED, options,
                                     &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(fault, reason, sizeof reason);
        return error_say(err, -EINVAL, "the regex of {%s} is invalid: %s", segment->name,
                         (const char *)reason);
    }
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    if (!limits)
        abort();
    pcre2_set_match_limit(limits, MATCH_STEPS);
    pcre2_set_heap_limit(limits, MATCH_HEAP_KIB);
    segment->pattern = xmalloc(sizeof *segment->pattern);
    *segment->pattern = (struct route_pattern){code, limits};
    return 0;
}

bool route_pattern_matches(struct route_pattern *pattern, struct slice segment)
{
    if (segment.length > MAX_MATCHED_LENGTH)
        return false;
    /* Kept between matches, this would hold on to 20 KiB for each pattern. */
    pcre2_match_data *scratch = pcre2_match_data_create(1, NULL);
    int r = pcre2_match(pattern->code, (PCRE2_SPTR)(segment.data ? segment.data : ""),
                        segment.length, 0, 0, scratch, pattern->limits);
    pcre2_match_data_free(scratch);
    return r >= 0;
}

bool route_segment_has_dots(struct slice segment)
{
    size_t start = 0;
    for (size_t i = 0; i <= segment.length; i++) {
        if (i < segment.length && segment.data[i] != '/' && segment.data[i] != '\\')
            continue;
        struct slice part = {segment.data + start, i - start};
        if (slice_equal(part, SLICE(".")) || slice_equal(part, SLICE("..")))
            return true;
        start = i + 1;
    }
    return false;
}

static bool is_variable_name(struct slice name)
{
    for (size_t i = 0; i < name.length; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_' && name.data[i] != '-')
            return false;
    return name.length > 0;
}

/* text is what stands between the braces. */
static int parse_template(struct route *route, struct slice text, struct error *err)
{
    struct route_segment *segment = &route->segments[route->segment_count - 1];
    struct slice regex = text;
    struct slice name = slice_split(&regex, ':');
    bool has_regex = name.length < text.length;
    struct slice dots = SLICE("...");
    if (name.length > dots.length &&
        slice_equal(slice_skip(name, name.length - dots.length), dots)) {
        name.length -= dots.length;
        route->rest = segment;
    }
    if (!is_variable_name(name))
        return error_say(err, -EINVAL, "a variable's name is made of letters, digits, - and _");

    segment->name = xstrndup(name.data, name.length);
    for (const struct route_segment *other = route->segments; other < segment; other++)
        if (text_equal(other->name, segment->name))
            return error_say(err, -EINVAL, "the variable {%s} appears twice", segment->name);
    if (!has_regex)
        return 0;
    if (regex.length == 0)
        return error_say(err, -EINVAL, "the regex of {%s} is empty", segment->name);
    segment->regex = xstrndup(regex.data, regex.length);
    return compile_pattern(segment, err);
}

static int parse_literal(struct route_segment *segment, struct slice text, struct error *err)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (byte == '{' || byte == '}')
            return error_say(err, -EINVAL, "a template must be a whole segment, as in /a/{name}");
        if (byte == '?' || byte == '#')
            return error_say(err, -EINVAL, "a route has no query or fragment");
        if (byte == ' ')
            return error_say(err, -EINVAL, "write a space as %%20");
    }
    AUTO_BUFFER struct buffer decoded = {0};
    if (percent_decode(text, &decoded) < 0)
        return error_say(err, -EINVAL, "a %% must be followed by two hex digits other than 00");
    if (route_segment_has_dots(buffer_slice(&decoded)))
        return error_say(err, -EINVAL, "\".\" and \"..\" cannot be segments");
    segment->literal = buffer_take(&decoded);
    return 0;
}

/* The brace that closes the one that text starts with, or NULL. A regex can hold braces too. */
static const char *find_closing_brace(const char *text)
{
    int depth = 0;
    for (; *text; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '{')
            depth++;
        else if (*text == '}' && --depth == 0)
            return text;
    }
    return NULL;
}

/* Adds the segment at *cursor, and leaves the cursor at the next slash or the end. */
static int parse_segment(struct route *route, const char **cursor, struct error *err)
{
    const char *start = *cursor;
    if (route->rest)
        return error_say(err, -EINVAL, "{%s...} must be the last segment", route->rest->name);
    if (route->segment_count == ROUTE_MAX_SEGMENTS)
        return error_say(err, -EINVAL, "there are more than %d segments", ROUTE_MAX_SEGMENTS);
    route->segments = xrealloc(route->segments, route->segment_count + 1, sizeof *route->segments);
    struct route_segment *segment = &route->segments[route->segment_count++];
    *segment = (struct route_segment){0};

    if (*start == '/')
        return error_say(err, -EINVAL, "a segment is empty");
    if (*start == '{') {
        const char *end = find_closing_brace(start);
        if (!end)
            return error_say(err, -EINVAL, "a { is never closed");
        *cursor = end + 1;
        if (**cursor == '/' || **cursor == '\0')
            return parse_template(route, (struct slice){start + 1, (size_t)(end - start - 1)}, err);
    }
    *cursor = strchrnul(start, '/');
    return parse_literal(segment, (struct slice){start, (size_t)(*cursor - start)}, err);
}

static int parse_path(struct route *route, const char *path, struct error *err)
{
    if (strlen(path) > MAX_PATH_LENGTH)
        return error_say(err, -EINVAL, "the path is longer than %d bytes", MAX_PATH_LENGTH);
    for (const char *at = path; *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_say(err, -EINVAL, "the path holds a control character");
    if (*path != '/')
        return error_say(err, -EINVAL, "the path \"%s\" must start with /", path);

    for (const char *cursor = path; *cursor == '/';) {
        cursor++;
        if (route->prefix && *cursor == '\0')
            break;
        int r = parse_segment(route, &cursor, err);
        if (r < 0)
            return error_wrap(err, r, "in the path \"%s\"", path);
    }
    if (route->rest && route->prefix)
        return error_say(err, -EINVAL, "{%s...} is for a path, not a prefix", route->rest->name);
    if (route->rest) {
        route->prefix = true;
        route->segment_count--;
    }
    return 0;
}

static bool is_true(const json_t *value)
{
    return json_is_true(value) || text_equal(json_string_value(value), "true");
}

/* NULL if prefix is absent, or only says whether path is one. */
static const char *prefix_of(const json_t *config)
{
    const char *prefix = json_text_at(config, "prefix", NULL);
    return text_equal(prefix, "true") || text_equal(prefix, "false") ? NULL : prefix;
}

const char *route_path_key(const json_t *config)
{
    if (prefix_of(config))
        return "prefix";
    return json_text_at(config, "path", NULL) ? "path" : "";
}

static int parse_place(struct route *route, const json_t *config, struct error *err)
{
    const char *path = json_text_at(config, "path", NULL);
    const char *prefix = prefix_of(config);
    if (path && prefix)
        return error_say(err, -EINVAL, "a route has either a path or a prefix, not both");
    if (!path && !prefix)
        return error_say(err, -EINVAL, "a route needs a path or a prefix, such as path=/hello");
    route->prefix = prefix || is_true(json_object_get(config, "prefix"));
    return parse_path(route, path ? path : prefix, err);
}

static int parse_host(struct route *route, const char *host, struct error *err)
{
    if (!*host)
        return 0;
    if (strlen(host) > MAX_HOST_LENGTH || !http_is_host(slice_of(host)))
        return error_say(err, -EINVAL, "the host must be a name such as example.com, or NAME:PORT");

    struct route_host parts = route_host_split(slice_of(host));
    int64_t port = 0;
    bool has_port = parts.port.length > 0;
    if (has_port && (text_parse_number(slice_skip(parts.port, 1), &port) < 0 || port > UINT16_MAX))
        return error_say(err, -EINVAL, "the host's port must be a number up to 65535");
    if (parts.name.length == 0)
        return error_say(err, -EINVAL, "the host has no name");

    route->host = xasprintf("%.*s%.*s", SLICE_ARGS(parts.name), SLICE_ARGS(parts.port));
    for (char *letter = route->host; *letter; letter++)
        *letter = http_lower(*letter);
    return 0;
}

struct route_host route_host_split(struct slice host)
{
    /* The colons of an IPv6 address stand in brackets. */
    const char *bracket = host.length ? memchr(host.data, ']', host.length) : NULL;
    size_t length = bracket ? (size_t)(bracket - host.data) : 0;
    while (length < host.length && host.data[length] != ':')
        length++;

    struct route_host parts = {{host.data, length}, slice_skip(host, length)};
    if (length > 0 && host.data[length - 1] == '.')
        parts.name.length--;
    return parts;
}

bool route_names_method(const struct route *route, struct slice method)
{
    for (size_t i = 0; i < route->method_count; i++)
        if (slice_equal_nocase(slice_of(route->methods[i]), method))
            return true;
    return false;
}

static int parse_methods(struct route *route, const json_t *methods, struct error *err)
{
    if ((methods && !json_is_array(methods)) || json_array_size(methods) > MAX_METHODS)
        return error_say(err, -EINVAL, "methods must be a list of up to %d names", MAX_METHODS);

    size_t index;
    const json_t *item;
    json_array_foreach(methods, index, item) {
        struct slice name = {json_string_value(item), json_string_length(item)};
        if (!http_is_method(name))
            return error_say(err, -EINVAL, "\"%.*s\" is not an HTTP method", SLICE_ARGS(name));
        if (route_names_method(route, name))
            continue;
        char *method = xstrndup(name.data, name.length);
        for (char *letter = method; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        route->methods = xrealloc(route->methods, route->method_count + 1, sizeof(char *));
        route->methods[route->method_count++] = method;
    }
    return 0;
}

char *route_draw(const struct route *route)
{
    struct buffer outline = {0};
    for (size_t i = 0; i < route->segment_count; i++) {
        const struct route_segment *segment = &route->segments[i];
        buffer_append_byte(&outline, '/');
        if (segment->name)
            buffer_printf(&outline, "{%s}", segment->name);
        else
            percent_encode(slice_of(segment->literal), &outline);
    }
    if (route->rest)
        buffer_printf(&outline, "/{%s+}", route->rest->name);
    if (!outline.length)
        buffer_append_byte(&outline, '/');
    return buffer_take(&outline);
}

static char *draw_outline(const struct route *route)
{
    bool has_variable = route->rest;
    for (size_t i = 0; i < route->segment_count; i++)
        has_variable |= route->segments[i].name != NULL;
    AUTO_FREE char *drawn = has_variable ? route_draw(route) : NULL;
    return drawn ? xstrdup(drawn) : NULL; /* without the buffer's spare room */
}

/* *key follows the parsing, and so ends at what fails. */
static int parse_keys(struct route *route, const json_t *config, const char **key,
                      struct error *err)
{
    *key = route_path_key(config);
    int r = parse_place(route, config, err);
    if (r < 0)
        return r;
    *key = "host";
    r = parse_host(route, json_text_at(config, *key, ""), err);
    if (r < 0)
        return r;
    *key = "methods";
    return parse_methods(route, json_object_get(config, *key), err);
}

int route_check(const json_t *config, const char **ret_key, struct error *err)
{
    struct route *route = xcalloc(1, sizeof *route);
    int r = parse_keys(route, config, ret_key, err);
    route_free(route);
    return r;
}

int route_parse(const json_t *config, struct route **ret, struct error *err)
{
    struct route *route = xcalloc(1, sizeof *route);
    route->strip_prefix = is_true(json_object_get(config, "stripPrefix"));
    route->cloud_events = is_true(json_object_get(config, "cloudEvents"));

    const char *key;
    int r = parse_keys(route, config, &key, err);
    if (r < 0) {
        route_free(route);
        return r;
    }
    route->outline = draw_outline(route);
    *ret = route;
    return 0;
}

void route_free(struct route *route)
{
    if (!route)
        return;
    size_t count = route->rest ? (size_t)(route->rest - route->segments) + 1 : route->segment_count;
    for (size_t i = 0; i < count; i++) {
        struct route_segment *segment = &route->segments[i];
        if (segment->pattern) {
            pcre2_code_free(segment->pattern->code);
            pcre2_match_context_free(segment->pattern->limits);
        }
        free(segment->pattern);
        free(segment->literal);
        free(segment->name);
        free(segment->regex);
    }
    for (size_t i = 0; i < route->method_count; i++)
        free(route->methods[i]);
    free(route->methods);
    free(route->segments);
    free(route->outline);
    free(route->host);
    free(route);
}

char *route_key(const struct route *route)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s %s ", route->prefix ? "prefix" : "path",
                  route->host ? route->host : "");
    for (size_t i = 0; i < route->segment_count; i++) {
        const struct route_segment *segment = &route->segments[i];
        const char *text = segment->literal ? segment->literal : segment->regex;
        buffer_append(&key, segment->literal ? SLICE("/") : SLICE("/:"));
        percent_encode(slice_of(text ? text : ""), &key);
    }
    if (route->rest) {
        buffer_append(&key, SLICE("/*"));
        percent_encode(slice_of(route->rest->regex ?: ""), &key);
    }
    return buffer_take(&key);
}

bool route_shares_method(const struct route *a, const struct route *b)
{
    for (size_t i = 0; i < a->method_count; i++)
        if (route_names_method(b, slice_of(a->methods[i])))
            return true;
    return a->method_count == 0 || b->method_count == 0;
}

static bool paths_overlap(const struct route *a, const struct route *b)
{
    if (a->segment_count > b->segment_count)
        return paths_overlap(b, a);
    if (a->segment_count < b->segment_count && !a->prefix)
        return false;
    for (size_t i = 0; i < a->segment_count; i++) {
        const char *ours = a->segments[i].literal, *theirs = b->segments[i].literal;
        if (ours && theirs && strcmp(ours, theirs) != 0)
            return false;
    }
    return true;
}

bool route_intrudes_on(const struct route *route, const struct route *held)
{
    if (held->host && !(route->host && slice_equal(route_host_split(slice_of(route->host)).name,
                                                   route_host_split(slice_of(held->host)).name)))
        return false;
    return paths_overlap(route, held);
}
