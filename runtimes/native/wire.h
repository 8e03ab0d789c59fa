/* wire.h: HTTP/1.1 messages on one socket, for a thread that has nothing else to do.
 *
 * Whatever returns int gives 0 or a negative errno: -ENODATA for a peer that has ended its side,
 * and -ETIMEDOUT past the deadline. */
#pragma once

#include "http/body.h"
#include "http/head.h"
#include "http/pairing.h"

struct tray;

struct wire {
    int fd;
    int64_t deadline; /* as clock_wall_ms; 0 where the router keeps it and closes the socket */
    bool may_switch;  /* a 101 is a final response, and no error */
    bool takes_trays; /* set by an owner that answers each request before it reads the next */
    struct tray *tray;
    struct http_pairing pairing; /* for the owner, if the peer is a server */
    struct slice unread;         /* within space, or on the tray */
    struct http_head_reader reader;
    struct http_body_reader body;
    char space[64 * KIB];
};

/* Takes the socket. */
struct wire *wire_new(int fd);

/* Accepts a pointer to NULL, and leaves NULL behind. */
void wire_close(struct wire **wire);
#define AUTO_WIRE CLEANUP(wire_close)

/* The head that was last read, valid until the next is begun. */
static inline const struct http_head *wire_head(const struct wire *wire)
{
    return &wire->reader.head;
}

/* The first value of a header in it; data is NULL if there is none. */
static inline struct slice wire_header(const struct wire *wire, const char *name)
{
    return http_header_find(wire_head(wire)->headers, wire_head(wire)->header_count,
                            slice_of(name));
}

/* Waits for more bytes, unless some are unread. */
int wire_fill(struct wire *wire);

/* Waits for the head of the next request. False if the connection can carry no more. */
bool wire_read_request(struct wire *wire);

/* The same from what is unread, without waiting; reader.complete tells when that was enough. */
void wire_expect_request(struct wire *wire);
int wire_take_request(struct wire *wire, struct error *err);

/* A response's head, from what is unread; reader.complete tells when that was enough. Interim
 * responses are passed over. to_head is whether the request's method was HEAD. */
void wire_expect_response(struct wire *wire);
int wire_take_response(struct wire *wire, bool to_head, struct error *err);

/* Waits for the head of the response to a request other than HEAD. */
int wire_read_response(struct wire *wire, struct error *err);

static inline bool wire_has_more_body(const struct wire *wire)
{
    return !http_body_is_done(&wire->body);
}

/* Waits for the body's next piece, which may be empty and lasts until the next read. */
int wire_read_piece(struct wire *wire, struct slice *ret);

/* Appends the rest of the body to out. -EFBIG past limit bytes. */
int wire_read_body(struct wire *wire, size_t limit, struct buffer *out);

/* Sends both whole, with one system call where the socket takes it. */
int wire_send(struct wire *wire, struct slice first, struct slice second);

/* Whether the peer has ended its side, which is how the router says that the caller has gone. */
bool wire_peer_has_left(const struct wire *wire);

/* Appends the first line of the reply to the latest request, and the header that names it. */
void wire_begin_reply(const struct wire *wire, int status, struct buffer *out);

/* Appends nothing for no bytes, as an empty chunk would end the body. */
void wire_append_chunk(struct buffer *out, struct slice bytes);
#define WIRE_LAST_CHUNK SLICE("0\r\n\r\n")
