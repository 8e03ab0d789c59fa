#include "triggers/remote/headers.h"

void headers_with_id(const struct event *event, struct buffer *out)
{
    if (event->id) {
        buffer_append(out, SLICE("ce-id: "));
        event_encode_attribute(slice_of(event->id), out);
        buffer_append(out, SLICE("\r\n"));
    }
    buffer_append(out, buffer_slice(&event->headers));
}
