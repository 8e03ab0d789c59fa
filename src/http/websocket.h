/* websocket.h: the little that a relay must know of RFC 6455. Messages are the endpoints' affair.
 */
#pragma once

#include "http/message.h"

/* In a request that asks for a WebSocket, and in the 101 that grants one. */
#define WEBSOCKET_UPGRADE_HEADERS SLICE("connection: upgrade\r\nupgrade: websocket\r\n")

enum { WEBSOCKET_LONGEST_HEADER = 14 };

/* Follows where the frames of one direction begin and end. Starts as all zeros. */
struct websocket_frames {
    uint64_t payload_left;
    unsigned char header[WEBSOCKET_LONGEST_HEADER];
    unsigned char header_length; /* so far */
    bool has_closed;             /* a Close frame has begun */
};

/* Whether an Upgrade header names WebSocket. No other protocol is relayed: one that carries
 * requests, as h2c does, would let a caller write the headers that only the router may. */
static inline bool websocket_is_named(struct slice upgrade)
{
    return slice_equal_nocase(upgrade, SLICE("websocket"));
}

/* Notes bytes up to the end of the present frame, and returns how many that were. */
size_t websocket_follow_frame(struct websocket_frames *frames, struct slice bytes);

/* Notes all of them. */
void websocket_follow(struct websocket_frames *frames, struct slice bytes);

static inline bool websocket_is_between_frames(const struct websocket_frames *frames)
{
    return frames->header_length == 0 && frames->payload_left == 0;
}

enum websocket_side { WEBSOCKET_CLIENT, WEBSOCKET_SERVER };

/* Appends a Close frame with the status 1001. reason must be shorter than 124 bytes. */
void websocket_append_going_away(struct buffer *out, enum websocket_side sender,
                                 const char *reason);
