/* etcd_link.h: requests to whichever member of etcd answers, through its JSON gateway.
 *
 * A request goes from member to member until one serves it, so it must be safe to repeat. When one
 * runs out of patience, etcd counts as down: others then fail at once, until a probe gets through.
 * Loop thread only. */
#pragma once

#include "client/client.h"
#include "store/etcd_url.h"

struct etcd_link;

enum etcd_priority {
    ETCD_IN_TURN,
    ETCD_URGENT, /* does not wait behind others */
    ETCD_PROBE,  /* nor does it fail just because etcd counts as down */
};

/* Valid during the callback. */
struct etcd_reply {
    /* 0, or -EHOSTDOWN if no member served it, -ERANGE for a compacted revision, -ENOSPC, -EFBIG,
     * -ECANCELED or -EIO. */
    int code;
    struct error error;
    const json_t *json;
    bool in_doubt; /* a member may have acted on it without saying so */
};

typedef void etcd_done_fn(const struct etcd_reply *reply, void *arg);

/* Borrows url. */
struct etcd_link *etcd_link_new(uv_loop_t *loop, const struct etcd_url *url);

/* Requests end with -ECANCELED, and must start no others. Not from within a callback. */
void etcd_link_free(struct etcd_link *link);

/* Borrows path and takes body. Calls done, which may be NULL, once and never before returning. */
void etcd_link_send(struct etcd_link *link, const char *path, json_t *body,
                    enum etcd_priority priority, etcd_done_fn *done, void *arg);

/* The member that requests go to now. */
struct client *etcd_link_member(const struct etcd_link *link);

/* Turns to the next member, unless that has happened since this one was chosen. */
void etcd_link_avoid(struct etcd_link *link, const struct client *member);
