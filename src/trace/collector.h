/* collector.h: the OTLP/HTTP server that spans go to. One thread at a time may use it. */
#pragma once

#include "base/json.h"

struct collector;

/* settings have passed tracing_fields. Copies both documents. It lasts as long as the process. */
int collector_new(const json_t *settings, const json_t *resource, struct collector **ret,
                  struct error *err);

const char *collector_url(const struct collector *collector);

/* Blocks until the collector has answered, or ten seconds have passed. -EAGAIN if the batch may be
 * sent again, with the pause that it asks for, or 0, in *ret_pause_ms. */
int collector_send(struct collector *collector, struct slice batch, int64_t *ret_pause_ms,
                   struct error *err);
