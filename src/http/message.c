#include "http/message.h"

#include <llhttp.h>

struct slice http_header_find(const struct http_header *headers, size_t count, struct slice name)
{
    for (size_t i = 0; i < count; i++)
        if (slice_equal_nocase(headers[i].name, name))
            return headers[i].value;
    return (struct slice){0};
}

bool http_is_method(struct slice text)
{
#define METHOD_NAME(number, constant, name) #name,
    static const char *const methods[] = {HTTP_METHOD_MAP(METHOD_NAME)};
#undef METHOD_NAME
    for (size_t i = 0; i < ARRAY_LEN(methods); i++)
        if (slice_equal_nocase(text, slice_of(methods[i])))
            return true;
    return false;
}

static bool holds_only(struct slice text, const char *marks)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
        bool common = is_letter || (byte >= '0' && byte <= '9') || byte == '-';
        if (!common && (byte == '\0' || !strchr(marks, byte)))
            return false;
    }
    return true;
}

bool http_is_token(struct slice text)
{
    return text.length > 0 && holds_only(text, "_.!#$%&'*+^`|~");
}

bool http_is_host(struct slice text)
{
    return holds_only(text, ".:[]_~%");
}

const char *http_status_name(int status)
{
    static const struct {
        int status;
        const char *name;
    } names[] = {
        {101, "Switching Protocols"},
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {303, "See Other"},
        {304, "Not Modified"},
        {307, "Temporary Redirect"},
        {308, "Permanent Redirect"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {410, "Gone"},
        {412, "Precondition Failed"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {416, "Range Not Satisfiable"},
        {417, "Expectation Failed"},
        {422, "Unprocessable Content"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
        {507, "Insufficient Storage"},
        {508, "Loop Detected"},
    };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (names[i].status == status)
            return names[i].name;
    return "";
}

void http_append_request_line(struct buffer *out, struct slice method, struct slice path,
                              struct slice query)
{
    buffer_append(out, method);
    buffer_append(out, SLICE(" "));
    buffer_append(out, path);
    if (query.data) {
        buffer_append(out, SLICE("?"));
        buffer_append(out, query);
    }
    buffer_append(out, SLICE(" HTTP/1.1\r\n"));
}

void http_append_lower(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        buffer_append_byte(out, http_lower(text.data[i]));
}

void http_append_header(struct buffer *out, struct slice name, struct slice value)
{
    buffer_append(out, name);
    buffer_append(out, SLICE(": "));
    char *copy = buffer_reserve(out, value.length);
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.data[i];
        copy[i] = (char)(byte == '\r' || byte == '\n' || byte == '\0' ? ' ' : byte);
    }
    out->length += value.length;
    buffer_append(out, SLICE("\r\n"));
}

void http_append_number_header(struct buffer *out, struct slice name, int64_t value)
{
    buffer_append(out, name);
    buffer_append(out, SLICE(": "));
    buffer_append_number(out, (uint64_t)value);
    buffer_append(out, SLICE("\r\n"));
}
