/* passage.h: takes one request through its route's guards, before it may become a call.
 *
 *     CORS ──► rate limit ──► body limit ──► authentication ──► admitted
 *                                             │ ▲         │ ▲
 *                         for keys, or a hash ▼ │         ▼ │ for the body that is signed
 *                                            WAITING    GATHERING
 *
 * It ends by the rules that it began with, even if the trigger changes. Loop thread only. */
#pragma once

#include "router/call.h"

/* Takes over as the request's handler. origin lasts until it returns. */
typedef void passage_end_fn(struct router *router, struct http_request *request,
                            struct trigger *trigger, const struct origin *origin);

/* Answers a CORS preflight, if it is one and the route that it asks about has CORS rules. */
bool passage_answer_preflight(struct router *router, struct http_request *request);

/* Presets the headers that every answer on the trigger's route has. */
void passage_greet(const struct trigger *trigger, struct http_request *request);

/* Takes over as the request's handler, and copies origin. Either it answers the request, or it
 * calls admit, perhaps before returning. */
void passage_start(struct router *router, struct http_request *request, struct guard *guard,
                   const struct origin *origin, passage_end_fn *admit);
