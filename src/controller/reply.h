/* reply.h: a response that waits for the store or the disk, in one piece or many.
 *
 * It fetches one piece at a time, and only while the client keeps up, so a client that does not
 * read holds little. If the client leaves during a fetch, the reply lasts until that comes back. */
#pragma once

#include "controller/call.h"

struct reply;

struct reply_type {
    const char *content_type;
    /* Starts to get the next piece and returns true; or false while there is nothing to get. */
    bool (*fetch)(struct reply *reply);
    /* Frees whatever holds the reply. */
    void (*release)(struct reply *reply);
    /* May be NULL. Writes something harmless, when the response has long been silent. */
    void (*heartbeat)(struct reply *reply);
    /* It waits for what others do, and so would not end by itself when the controller leaves. */
    bool is_open_ended;
    /* The bundles and the keys must stay as they are until it ends. */
    bool holds_data;
};

/* A member of the handler's own state. */
struct reply {
    const struct reply_type *type;
    struct controller *controller;
    struct http_request *request; /* NULL once the client has left */
    struct identity identity;
    int64_t length; /* of the body; may be set before the first write */
    bool fetching, begun;
    struct timer *silence;
    struct list_node node; /* in the controller's replies */
    bool is_leaders;
    bool is_abandoned; /* silence is about to end it */
};

/* Takes over the call's request and starts the first fetch. */
void reply_start(struct reply *reply, const struct reply_type *type, const struct call *call);

/* Fetches again, unless a fetch is under way or the client is behind. */
void reply_pump(struct reply *reply);

/* The first thing to call when a fetch is back, with its result and, for a failure, why. Returns
 * false if the reply is gone: the client has left, or has been told of the failure. */
bool reply_resume(struct reply *reply, int code, const struct error *err);

/* The first write begins a 200 response. */
void reply_write(struct reply *reply, struct slice bytes);

/* Ends the response and releases the reply. */
void reply_end(struct reply *reply);

/* Releases the reply and hands back its request, for the caller to answer. */
struct http_request *reply_detach(struct reply *reply);

/* Ends the open-ended replies that have begun. The others' requests, which have no body, go to
 * pass_on. */
void replies_end_open_ended(struct controller *controller,
                            void (*pass_on)(const struct call *call));

/* Ends the open-ended replies whose token is good no more. */
void replies_end_lapsed(struct controller *controller,
                        bool (*has_lapsed)(const struct reply *reply, void *arg), void *arg);

/* Whether any is under way that only the leader can give. */
bool replies_include_leaders(const struct controller *controller);

/* Whether any is under way whose type holds_data. */
bool replies_hold_data(const struct controller *controller);

/* How many of that type are under way. */
size_t replies_count(const struct controller *controller, const struct reply_type *type);
