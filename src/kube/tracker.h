/* tracker.h: one collection of Kubernetes objects as a list and then its changes, through any
 * break.
 *
 * It remembers only a resource version. When Kubernetes no longer has the history since then, it
 * lists again; working out what changed meanwhile is for its user, such as a mirror. */
#pragma once

#include "kube/kube.h"

struct tracker;

enum tracker_change { TRACKER_ADDED, TRACKER_MODIFIED, TRACKER_DELETED };

/* A callback may hold the tracker, but not free it. */
struct tracker_events {
    /* A list begins. One that is cut short begins again. */
    void (*listing)(void *arg);
    void (*item)(json_t *object, void *arg);
    void (*listed)(void *arg);

    void (*change)(enum tracker_change change, json_t *object, void *arg);
    /* The version has moved on with no change. May be NULL. */
    void (*bookmark)(void *arg);
    /* tracker_trouble or tracker_has_watched has changed. */
    void (*troubled)(void *arg);
};

/* path is a collection's, with any selectors as its query. Copies it, and borrows events. */
struct tracker *tracker_start(struct kube *kube, const char *path,
                              const struct tracker_events *events, void *arg);

/* Only from `listed`: has it report the changes since an earlier version, not since the list. */
void tracker_rewind(struct tracker *tracker, const char *version);

/* Where another tracker could take over, after what has been reported. NULL during a list. */
const char *tracker_version(const struct tracker *tracker);

/* While held it reports nothing but the rest of a page, and Kubernetes keeps what happens. */
void tracker_hold(struct tracker *tracker, bool held);

/* Whether Kubernetes has ever accepted its watch. */
bool tracker_has_watched(const struct tracker *tracker);

/* Why it is not keeping up, such as a denied call; NULL while it is. */
const char *tracker_trouble(const struct tracker *tracker);

/* Accepts NULL. */
void tracker_free(struct tracker *tracker);
