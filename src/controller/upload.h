/* upload.h: takes a large body into a nameless file beside the bundles, with back-pressure. */
#pragma once

#include "controller/call.h"

struct upload_events {
    /* On another thread, once all of it is in the file. It may take the descriptor. */
    int (*use)(int *file, struct error *err, void *arg);
    /* Called once. request is NULL if the client has left, or has been told of a failure. */
    void (*done)(struct http_request *request, void *arg);
};

/* Takes over the call's request, and borrows events. May call done before returning. */
void upload_start(const struct call *call, int64_t limit, const struct upload_events *events,
                  void *arg);
