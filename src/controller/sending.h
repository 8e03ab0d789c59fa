/* sending.h: the requests whose body is an event: for a topic, a trigger or a function. */
#pragma once

#include "controller/call.h"

void sending_publish(const struct call *call);
void sending_fire(const struct call *call);

/* Whether a request has "Prefer: respond-async". */
bool sending_is_async(const struct http_request *request);

/* Queues an async call, and relays any other. */
void sending_invoke(const struct call *call);
