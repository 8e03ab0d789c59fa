/* inbox.h: the bundles that a pod has been sent, as files without names. Loop thread only. */
#pragma once

#include "http/server.h"

struct inbox;

/* on_arrival, which may be NULL, is called for each bundle that has matched its digest. The inbox
 * lasts as long as the process. */
struct inbox *inbox_new(uv_loop_t *loop, void (*on_arrival)(void *arg), void *arg);

/* Takes over as the handler of a PUT whose body is the bundle. Call it from on_request. */
void inbox_receive(struct inbox *inbox, struct http_request *request, const char *digest);

/* Lends the file until inbox_close. -1 if that bundle has not come. */
int inbox_find(const struct inbox *inbox, const char *digest);

/* Frees the bundles' space, and refuses any more. */
void inbox_close(struct inbox *inbox);
