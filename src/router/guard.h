/* guard.h: what a router keeps for each route that has guards: their rules, keys and counts.
 * passage.h takes a request through them. Loop thread only. */
#pragma once

#include "base/timer.h"
#include "client/client.h"
#include "guard/keys.h"
#include "guard/limiter.h"

/* What all guards share. */
struct guardhouse {
    struct client *client;
    struct list guards;

    bool is_hashing;       /* passwords are hashed one at a time */
    struct list hash_line; /* of waiters */
};

/* A request that waits in a list. To wake it is to have its timer fire soon, never at once. */
struct waiter {
    struct list_node node;
    struct timer *timer;
    bool is_woken; /* or else the timer is its deadline */
};

enum secret_state {
    SECRET_USABLE,  /* or there is none to read */
    SECRET_READING, /* Requests wait, so none is judged by keys that are known to be old. */
    SECRET_UNUSABLE,
};

struct guard {
    struct guardhouse *house;
    struct list_node node;
    size_t references;
    char *key;        /* the trigger's NAMESPACE/NAME */
    const char *name; /* within key */
    char *secret_key; /* its Secret's NAMESPACE/NAME, or NULL */
    json_t *spec;
    struct guards rules; /* borrowed from spec */
    struct limiter limiter;

    struct credentials *secret; /* or NULL */
    enum secret_state state;
    uint64_t edition; /* of the keys; counts from 1 */
    struct guard_keys keys;
    struct jwks *jwks;   /* or NULL */
    struct list waiters; /* for the secret or the jwks */
};

struct guardhouse *guardhouse_new(struct client *client);

/* Gives a reference to the trigger's guard, or NULL if it asks for none. That is previous, which
 * may be NULL, if its config is the same: counts and keys outlast a change of anything else. */
int guard_for(struct guardhouse *house, const json_t *trigger, struct guard *previous,
              struct guard **ret, struct error *err);

struct guard *guard_hold(struct guard *guard);
void guard_release(struct guard *guard); /* accepts NULL */

/* The Secret NAMESPACE/NAME has been written or deleted. */
void guardhouse_note_secret(struct guardhouse *house, struct slice key);

void waiters_wake(const struct list *waiters);
