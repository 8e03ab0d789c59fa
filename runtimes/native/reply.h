/* reply.h: the one reply to a request, held back until it is complete or is flushed. */
#pragma once

#include "native/wire.h"

#define REPLY_TEXT "text/plain; charset=utf-8"
#define REPLY_BYTES "application/octet-stream"

/* All zeros but for wire is ready for reply_reset. */
struct reply {
    struct wire *wire;
    struct buffer body;       /* what is yet to be sent: the owner appends to it */
    const char *default_type; /* the owner's too. Without one, or a status, the reply is 204 */

    int status; /* 0 until it is set */
    struct buffer headers, outgoing;
    int header_count;
    bool has_type;
    bool is_streaming; /* the head has gone */
    bool is_cut;       /* the connection must be closed */
};

/* Starts on the reply to the wire's latest request. */
void reply_reset(struct reply *reply);
void reply_release(struct reply *reply);

/* Both refuse what is not valid, or comes after the head has gone. Framing headers and Kaon-* are
 * dropped. */
int reply_set_status(struct reply *reply, int64_t status, struct error *err);
int reply_add_header(struct reply *reply, struct slice name, struct slice value, struct error *err);

/* Sends what there is, as part of a stream. False if nobody wants more. */
bool reply_flush(struct reply *reply);

/* Either ends the reply, and returns whether the connection can carry another call. A failure goes
 * to the log too. */
bool reply_finish(struct reply *reply);
bool reply_fail(struct reply *reply, const char *message);

/* Adds lines that only the caller needs, because the log has them already. */
bool reply_fail_with_trace(struct reply *reply, const char *message, struct slice trace);
