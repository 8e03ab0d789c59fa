#include "model/tracing.h"

#include "http/message.h"

int tracing_parse_ratio(const char *text, int64_t *ret, struct error *err)
{
    char *end;
    double ratio = strtod(text, &end);
    if (end == text || *end || !(ratio >= 0 && ratio <= 1))
        return error_say(err, -EINVAL, "must be a number from 0 to 1, such as 0.05");
    *ret = (int64_t)(ratio * TRACING_RATIO_UNIT + 0.5);
    return 0;
}

int tracing_check_header_name(const char *name, struct error *err)
{
    return http_is_token(slice_of(name)) ? 0 : error_say(err, -EINVAL, "is no name for a header");
}

int tracing_check_header_value(const char *value, struct error *err)
{
    return strpbrk(value, "\r\n") ? error_say(err, -EINVAL, "must be one line") : 0;
}

static int check_endpoint(const char *text, struct error *err)
{
    struct slice url = slice_of(text);
    if (!slice_starts_with(url, SLICE("http://")) && !slice_starts_with(url, SLICE("https://")))
        return error_say(err, -EINVAL,
                         "must be the URL of an OTLP/HTTP collector, such as "
                         "http://localhost:4318");
    struct slice rest = slice_of(strstr(text, "//") + strlen("//"));
    struct slice host = slice_split(&rest, '/');
    if (!host.length || !http_is_host(host) || strpbrk(text, " \t\r\n?#"))
        return error_say(err, -EINVAL,
                         "must be a host and perhaps a path; credentials go in tracing.headers");
    return 0;
}

/* Roles have a working folder of their own. */
static int check_authority(const char *text, struct error *err)
{
    if (text[0] != '/' && !strstr(text, "-----BEGIN "))
        return error_say(err, -EINVAL, "must be PEM text, or the absolute path of a PEM file");
    return 0;
}

static const struct schema a_text = {.type = SCHEMA_TEXT};
static const struct schema a_header = {.type = SCHEMA_TEXT,
                                       .check_text = tracing_check_header_value};

const struct schema tracing_fields[] = {
    {"endpoint", SCHEMA_TEXT, .required = true, .check_text = check_endpoint},
    {"sampleRatio", SCHEMA_AMOUNT, .parse = tracing_parse_ratio},
    {"trustPublicCallers", SCHEMA_BOOLEAN},
    {"headers", SCHEMA_MAP, .item = &a_header, .check_key = tracing_check_header_name},
    {"ca", SCHEMA_TEXT, .check_text = check_authority},
    {"attributes", SCHEMA_MAP, .item = &a_text},
    {0},
};
