/* message.h: the words of HTTP/1.1 that both ends use, and how they are written. */
#pragma once

#include "base/buffer.h"

enum { HTTP_LENGTH_UNKNOWN = -1 };

struct http_header {
    struct slice name, value; /* a request's names are lower-case; a response's are as sent */
    bool hop_by_hop;          /* dropped, or written anew, by whoever passes the message on */
};

/* The first value of a name; data is NULL if there is none. */
struct slice http_header_find(const struct http_header *headers, size_t count, struct slice name);

/* Whether text, in any case, is a method that the server accepts. */
bool http_is_method(struct slice text);

/* Whether text can be a header's name. */
bool http_is_token(struct slice text);

/* Whether text is made of what a host, with or without a port, can hold. */
bool http_is_host(struct slice text);

/* "Not Found"; empty for a status that has no name. */
const char *http_status_name(int status);

/* query is left out if its data is NULL. */
void http_append_request_line(struct buffer *out, struct slice method, struct slice path,
                              struct slice query);

/* A line break or NUL in value becomes a space, so that no value can add a header. */
void http_append_header(struct buffer *out, struct slice name, struct slice value);
void http_append_number_header(struct buffer *out, struct slice name, int64_t value);

static inline char http_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

void http_append_lower(struct buffer *out, struct slice text);

/* The value of a hex digit, or -1. */
static inline int http_hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    digit = http_lower(digit);
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}
