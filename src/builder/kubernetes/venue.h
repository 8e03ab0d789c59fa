/* venue.h: the Job in whose pod one step runs, from its creation to its deletion. Loop thread only.
 */
#pragma once

#include "builder/kubernetes/runner.h"

struct venue;

/* None is called before a function here returns, and each may close the venue. */
struct venue_events {
    /* Why the pod does not run yet, whenever that changes. */
    void (*on_hindrance)(const char *cause, void *arg);
    /* Once. Its containers run. */
    void (*on_ready)(const char *ip, const char *pod_uid, void *arg);
    /* Nothing follows. cause is NULL if the step's container was killed at its memory limit. */
    void (*on_failure)(const char *cause, void *arg);
};

/* Takes job, the object to create, and borrows events. */
struct venue *venue_open(struct runner *runner, json_t *job, const struct venue_events *events,
                         void *arg);

/* Something has gone wrong in the pod. Kubernetes, which is slower to tell, may know why:
 * on_failure follows shortly, with what it says or else with the symptom. */
void venue_inquire(struct venue *venue, const char *symptom);

/* Deletes the Job, in its own time. No event follows. Accepts NULL. */
void venue_close(struct venue *venue);

/* For runner.c */

void venue_see_pod(struct venue *venue, json_t *pod);

/* The pod of that uid has gone, whether it was this venue's or not. */
void venue_miss_pod(struct venue *venue, const char *uid);
