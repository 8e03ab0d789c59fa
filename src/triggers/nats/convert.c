#include "triggers/nats/convert.h"

#include "triggers/remote/headers.h"

const char *convert_header(natsMsg *msg, const char *name)
{
    const char *value;
    return natsMsgHeader_Get(msg, name, &value) == NATS_OK ? value : NULL;
}

static void copy_header(natsMsg *msg, const char *name, struct event *event)
{
    AUTO_FREE const char **values = NULL;
    int count;
    if (natsMsgHeader_Values(msg, name, &values, &count) != NATS_OK)
        return;
    for (int i = 0; i < count; i++)
        event_add_header(event, slice_of(name), slice_of(values[i]));
}

void convert_to_event(natsMsg *msg, struct event *event)
{
    event->topic = xstrdup(natsMsg_GetSubject(msg));
    buffer_append(&event->body, convert_body(msg));

    AUTO_FREE const char **names = NULL;
    int count;
    if (natsMsgHeader_Keys(msg, &names, &count) != NATS_OK)
        return;
    for (int i = 0; i < count; i++)
        copy_header(msg, names[i], event);

    const char *id = convert_header(msg, "Nats-Msg-Id");
    if (id)
        event_offer_attribute(event, "id", slice_of(id));
}

natsMsg *convert_from_bytes(const char *subject, const char *reply_to, struct slice body)
{
    natsMsg *msg;
    if (natsMsg_Create(&msg, subject, reply_to, body.data, (int)body.length) != NATS_OK)
        abort(); /* Out of memory. */
    return msg;
}

natsMsg *convert_from_event(const char *subject, const char *reply_to, const struct event *event)
{
    natsMsg *msg = convert_from_bytes(subject, reply_to, buffer_slice(&event->body));
    AUTO_BUFFER struct buffer headers = {0};
    headers_with_id(event, &headers);

    struct slice rest = buffer_slice(&headers), name, value;
    while (event_next_header(&rest, &name, &value)) {
        AUTO_FREE char *name_text = xstrndup(name.data, name.length);
        AUTO_FREE char *value_text = xstrndup(value.data, value.length);
        natsMsgHeader_Add(msg, name_text, value_text);
    }
    return msg;
}
