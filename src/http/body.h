/* body.h: the framing of a body, read strictly and written plainly. */
#pragma once

#include "base/error.h"
#include "http/message.h"
#include "http/stream.h"

enum http_framing {
    HTTP_FRAMED_BY_LENGTH,
    HTTP_FRAMED_BY_CHUNKS,
    HTTP_FRAMED_BY_CLOSE, /* only a response; its reader is never done */
};

enum http_body_state {
    HTTP_BODY_DONE,
    HTTP_BODY_DATA,
    HTTP_BODY_SIZE_START, /* before the first digit of a chunk's size */
    HTTP_BODY_SIZE,
    HTTP_BODY_SIZE_SPACE, /* between the size and an extension */
    HTTP_BODY_SKIPPED,    /* in an extension or a trailer, which are dropped */
    HTTP_BODY_DATA_CR,    /* after a chunk's data */
    HTTP_BODY_LF,         /* after any CR */
    HTTP_BODY_TRAILER_START,
    HTTP_BODY_TRAILER_NAME,
};

struct http_body_reader {
    enum http_framing framing;
    enum http_body_state state, after_line;
    int64_t remaining; /* of the body or of the chunk */
    int64_t overhead;  /* bytes of framing that no data has made up for */
};

/* length counts only for HTTP_FRAMED_BY_LENGTH. */
struct http_body_reader http_body_start(enum http_framing framing, int64_t length);

/* Takes bytes from the front of *input: at most one run of data, which goes in *ret and may be
 * empty, and the framing around it. -EINVAL if the chunks are malformed. */
int http_body_read(struct http_body_reader *reader, struct slice *input, struct slice *ret,
                   struct error *err);

/* Whether http_body_read would take all of input that belongs to the body. */
int http_body_check(struct http_body_reader reader, struct slice input, struct error *err);

static inline bool http_body_is_done(const struct http_body_reader *reader)
{
    return reader->state == HTTP_BODY_DONE;
}

void http_body_write(struct stream *stream, enum http_framing framing, struct slice bytes);
void http_body_write_end(struct stream *stream, enum http_framing framing);
