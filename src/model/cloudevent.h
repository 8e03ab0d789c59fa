/* cloudevent.h: CloudEvents 1.0 between binary mode, which functions see, and structured mode. */
#pragma once

#include "model/event.h"

#define CLOUDEVENT_MEDIA_TYPE "application/cloudevents+json"
#define CLOUDEVENT_BATCH_MEDIA_TYPE "application/cloudevents-batch+json"

/* Whether a Content-Type, with any parameters, is CLOUDEVENT_MEDIA_TYPE. */
bool cloudevent_is_structured(struct slice content_type);

/* Turns a structured event into a binary one, and leaves any other alone. -EINVAL, with the event
 * unchanged, if it is malformed. */
int cloudevent_unwrap(struct event *event, struct error *err);

/* Appends the event in structured mode. Headers that are not attributes are left out. JSON data is
 * copied as it stands, so its numbers keep every digit. */
void cloudevent_append(struct buffer *out, const struct event *event);
