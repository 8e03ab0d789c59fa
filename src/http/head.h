/* head.h: reads the head of a request or a response, strictly, from bytes in any pieces.
 *
 * Whatever two parsers could read differently is refused. llhttp sees the bytes as they come, so
 * garbage is refused without waiting for its end; the rules that it is lax about are kept here. */
#pragma once

#include <llhttp.h>

#include "base/error.h"
#include "http/message.h"

enum { HTTP_MAX_HEAD_SIZE = 64 * KIB, HTTP_MAX_HEADERS = 200 };

enum http_head_kind { HTTP_HEAD_OF_REQUEST, HTTP_HEAD_OF_RESPONSE };

/* The slices last until the reader is started again. */
struct http_head {
    struct slice method, path, query, host; /* of a request; query.data is NULL without a "?" */
    int status;                             /* of a response */
    struct http_header *headers;
    size_t header_count;
    int64_t content_length; /* HTTP_LENGTH_UNKNOWN if none is declared */
    bool chunked;
    bool version_1_0;
    bool keep_alive;
    bool expects_continue;
    bool upgrades; /* Connection names Upgrade */
};

/* All zeros is ready for http_head_start. */
struct http_head_reader {
    struct http_head head; /* valid once complete */
    bool complete;
    /* Set by its user, for heads that a peer of ours has held to the limits and then added to. */
    bool is_roomy;

    enum http_head_kind kind;
    llhttp_t parser;
    struct buffer text, headers;
    size_t line_start, line_count;
};

/* Forgets the last head, and keeps its memory if that is small. */
void http_head_start(struct http_head_reader *reader, enum http_head_kind kind);

/* Takes bytes from the front of *input, up to the end of the head. Fails with -E2BIG past a limit,
 * with -ENOSYS for an unknown method, and with -EINVAL for anything else. */
int http_head_read(struct http_head_reader *reader, struct slice *input, struct error *err);

void http_head_release(struct http_head_reader *reader);
