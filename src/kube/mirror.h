/* mirror.h: keeps up with one collection of Kubernetes objects.
 *
 * It lists in pages, then watches, and after any break resumes or lists again, reporting only what
 * really changed or went. It keeps each object's name, uid and version, and no more. */
#pragma once

#include "kube/kube.h"

struct mirror;

struct mirror_events {
    /* A new or changed object; take a reference to keep it. */
    void (*put)(json_t *object, void *arg);
    /* Its last known state; only metadata's namespace, name and uid if it went during a break. */
    void (*remove)(json_t *object, void *arg);
    /* Once, when the first list is complete. */
    void (*listed)(void *arg);
    /* mirror_trouble may have changed. May be NULL, and so may listed. */
    void (*troubled)(void *arg);
};

/* path is a collection's, such as /api/v1/namespaces/N/pods, with any selectors as its query.
 * Copies it, and borrows events. A mirror lasts as long as the process. */
struct mirror *mirror_start(struct kube *kube, const char *path, const struct mirror_events *events,
                            void *arg);

/* Why it is not keeping up, such as a denied call; NULL while it is. */
const char *mirror_trouble(const struct mirror *mirror);
