#include "controller/recipients.h"

#include "model/trigger.h"
#include "queue/address.h"

/* Takes mailbox. */
static void add(struct recipients *recipients, char *mailbox, const char *function)
{
    bool is_full = (recipients->count & (recipients->count - 1)) == 0; /* room doubles */
    if (is_full)
        recipients->items =
            xrealloc(recipients->items, MAX(2 * recipients->count, 1), sizeof *recipients->items);
    recipients->items[recipients->count++] = (struct queue_recipient){mailbox, xstrdup(function)};
}

void recipients_of_function(struct recipients *recipients, const char *namespace,
                            const char *target)
{
    add(recipients, address_of_calls(namespace, target), target);
}

void recipients_of_lane(struct recipients *recipients, const struct directory_trigger *trigger,
                        const char *lane, const char *event_id)
{
    add(recipients, address_of_lane(trigger->namespace, trigger->name, trigger->uid, lane),
        trigger_target(trigger->object, lane, event_id));
}

void recipients_of_trigger(struct recipients *recipients, const struct directory_trigger *trigger,
                           const char *event_id)
{
    size_t i;
    json_t *lane;
    json_array_foreach(trigger->lanes, i, lane)
        recipients_of_lane(recipients, trigger, json_string_value(lane), event_id);
}

void recipients_of_topic(struct recipients *recipients, struct directory *directory,
                         struct slice namespace, struct slice topic, const char *event_id)
{
    const json_t *topics = directory_topics(directory, namespace);
    json_t *subscribers = json_object_getn(topics, topic.data, topic.length);
    const char *name;
    json_t *value;
    json_object_foreach(subscribers, name, value)
        recipients_of_trigger(recipients, directory_trigger(directory, namespace, slice_of(name)),
                              event_id);
}

void recipients_release(struct recipients *recipients)
{
    for (size_t i = 0; i < recipients->count; i++) {
        free((char *)recipients->items[i].mailbox);
        free((char *)recipients->items[i].function);
    }
    free(recipients->items);
    *recipients = (struct recipients){0};
}
