/* follower.h: keeps a role up to date with the objects of some kinds, in every namespace.
 *
 * It lists, then watches, and after any break resumes or lists again, reporting only what really
 * changed or went. It answers the controller's sync requests once the events before them have been
 * handled, and its requests for metrics. While listing, objects come in no particular order. Loop
 * thread only. */
#pragma once

#include "client/client.h"

struct follower;

struct follower_events {
    /* A new or changed object; take a reference to keep it. One that was deleted and made anew
     * during a break is removed first. */
    void (*put)(json_t *object, void *arg);
    /* kind is as in an object: "Function". */
    void (*remove)(const char *kind, const char *namespace, const char *name, void *arg);
    /* Called once, when the first list is complete. */
    void (*listed)(void *arg);
};

/* kinds is such as "functions,triggers"; member is the role's name, or NULL to take no part in
 * syncs. Borrows every argument for as
 * long as the process lives. */
struct follower *follower_start(struct client *client, const char *kinds, const char *member,
                                const struct follower_events *events, void *arg);

/* Takes part in syncs under another name from now on. Borrows member likewise. */
void follower_rename(struct follower *follower, const char *member);
