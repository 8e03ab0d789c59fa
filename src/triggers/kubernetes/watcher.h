/* watcher.h: watches what one config names, on one connection, and gives its changes to a courier.
 *
 *   discovery ──► tracker ──► journal ──► notice ──► courier
 *
 * A position is {source, version, time}. It holds only for its source: the server, the collection
 * and the selectors. */
#pragma once

#include "kube/kube.h"
#include "triggers/kubernetes/courier.h"

struct watcher;

struct watcher_options {
    struct kube *kube; /* taken */
    json_t *config;    /* with defaults filled in; it takes a reference */
    json_t *position;  /* where to resume, or NULL; likewise */
    struct courier *courier;
    /* Neither may free the watcher. */
    void (*changed)(void *arg); /* its state or trouble may have */
    void (*missed)(const char *message, void *arg);
    void *arg;
};

struct watcher *watcher_new(const struct watcher_options *options);

/* While paused, or while the courier is full, it leaves the changes with Kubernetes. To be called
 * again when the courier has changed. */
void watcher_set_paused(struct watcher *watcher, bool paused);

/* Whether that position is one of this watcher's, and its watch has been accepted. */
bool watcher_has_begun(const struct watcher *watcher, const json_t *position);

/* Why it is not keeping up, or NULL. */
const char *watcher_trouble(const struct watcher *watcher);

/* Accepts NULL. */
void watcher_free(struct watcher *watcher);
