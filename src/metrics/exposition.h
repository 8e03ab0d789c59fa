/* exposition.h: answers a request with reports. However many series there are, the loop is held for
 * one piece at a time, and a client that does not read holds one piece. Loop thread only. */
#pragma once

#include "http/probes.h"
#include "http/server.h"
#include "metrics/render.h"

/* Under way at once. Each holds a copy of every figure that it is for. */
enum { EXPOSITION_MOST_SCRAPES = 8 };

/* Takes over the request, and the reports in the list. Counts in *under_way until it has ended. */
void exposition_send(struct http_request *request, enum metrics_format format, struct list *reports,
                     bool is_complete, size_t *under_way);

/* False, with the request answered, if that many are too many. */
bool exposition_admit(struct http_request *request, size_t under_way);

/* Has a pod's probes serve its own figures too, with no token, if $KAON_POD_METRICS is "true". */
void exposition_offer(struct probes *probes);
