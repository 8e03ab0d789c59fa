/* A frame is a header of 2 to 14 bytes, and its payload:
 *
 *     flags, opcode │ masked, length │ 0, 2 or 8 bytes of a longer length │ 0 or 4 of a mask */
#include "http/websocket.h"

enum {
    FINAL = 0x80,
    OPCODE_BITS = 0x0f,
    OPCODE_CLOSE = 0x08,

    MASKED = 0x80,
    LENGTH_BITS = 0x7f,
    LENGTH_IN_2_BYTES = 126,
    LENGTH_IN_8_BYTES = 127,

    FIXED_SIZE = 2,
    MASK_SIZE = 4,
    GOING_AWAY = 1001,
};

static size_t size_of_longer_length(const unsigned char *header)
{
    int length = header[1] & LENGTH_BITS;
    if (length == LENGTH_IN_8_BYTES)
        return 8;
    return length == LENGTH_IN_2_BYTES ? 2 : 0;
}

static bool header_is_whole(const struct websocket_frames *frames)
{
    if (frames->header_length < FIXED_SIZE)
        return false;
    size_t mask_size = frames->header[1] & MASKED ? MASK_SIZE : 0;
    return frames->header_length == FIXED_SIZE + size_of_longer_length(frames->header) + mask_size;
}

static uint64_t payload_length(const unsigned char *header)
{
    size_t size = size_of_longer_length(header);
    uint64_t length = size ? 0 : header[1] & LENGTH_BITS;
    for (size_t i = 0; i < size; i++)
        length = length << 8 | header[FIXED_SIZE + i];
    return length;
}

static size_t follow_header(struct websocket_frames *frames, struct slice bytes)
{
    size_t taken = 0;
    while (taken < bytes.length && !header_is_whole(frames))
        frames->header[frames->header_length++] = (unsigned char)bytes.data[taken++];
    if (header_is_whole(frames)) {
        frames->has_closed |= (frames->header[0] & OPCODE_BITS) == OPCODE_CLOSE;
        frames->payload_left = payload_length(frames->header);
        frames->header_length = 0;
    }
    return taken;
}

size_t websocket_follow_frame(struct websocket_frames *frames, struct slice bytes)
{
    size_t of_header = frames->payload_left ? 0 : follow_header(frames, bytes);
    size_t of_payload = MIN(bytes.length - of_header, frames->payload_left);
    frames->payload_left -= of_payload;
    return of_header + of_payload;
}

void websocket_follow(struct websocket_frames *frames, struct slice bytes)
{
    while (bytes.length)
        bytes = slice_skip(bytes, websocket_follow_frame(frames, bytes));
}

void websocket_append_going_away(struct buffer *out, enum websocket_side sender, const char *reason)
{
    /* A mask keeps a client from choosing the bytes that proxies see. These are ours. */
    static const char mask[MASK_SIZE];
    static const char status[] = {GOING_AWAY >> 8, (char)(GOING_AWAY & 0xff)};

    size_t length = sizeof status + strlen(reason);
    buffer_append_byte(out, (char)(FINAL | OPCODE_CLOSE));
    buffer_append_byte(out, (char)(sender == WEBSOCKET_CLIENT ? MASKED | length : length));
    if (sender == WEBSOCKET_CLIENT)
        buffer_append(out, (struct slice){mask, sizeof mask});
    buffer_append(out, (struct slice){status, sizeof status});
    buffer_append(out, slice_of(reason));
}
