#include "controller/sorter.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/recipients.h"
#include "queue/address.h"

#define ORPHANED "{\"attempts\":0,\"error\":\"its trigger was deleted\"}"

struct sorter {
    struct post *post;
    struct map names; /* that wait for their turn */
    struct timer *next;

    /* The step under way. */
    char *name;
    struct queue_write write;
    struct recipients recipients;
};

/* False if there is nothing to do for the name. */
static bool plan_step(struct sorter *sorter, const char *name)
{
    struct directory *directory = sorter->post->directory;
    struct address address = address_parse(name);
    struct queue_write *write = &sorter->write;
    *write = (struct queue_write){.mailbox = name, .log = name};

    if (address.kind == ADDRESS_TOPIC) {
        recipients_of_topic(&sorter->recipients, directory, address.namespace, address.name, "");
        write->action = QUEUE_MOVE;
        write->recipients = sorter->recipients.items;
        write->recipient_count = sorter->recipients.count;
        return write->recipient_count > 0;
    }
    write->action = address.kind == ADDRESS_LOG ? QUEUE_FORGET : QUEUE_BURY;
    write->verdict.summary = write->verdict.outcome = SLICE(ORPHANED);
    return !directory_owner(directory, &address);
}

static void on_stepped(struct queue_result *result, void *arg)
{
    struct sorter *sorter = arg;
    AUTO_FREE char *name = take_ptr(&sorter->name);
    recipients_release(&sorter->recipients);
    if (result->code < 0 || sorter->write.count > 0)
        map_put(&sorter->names, slice_of(name), sorter);
    if (result->code < 0)
        log_warning("cannot sort %s in the queue: %s", name, result->error.message);
    timer_start(sorter->next, result->code < 0 ? 5 * SECOND_MS : 0);
}

static void take_step(void *arg)
{
    struct sorter *sorter = arg;
    if (sorter->name || !sorter->post->queue || directory_revision(sorter->post->directory) < 0)
        return;

    MAP_FOR_EACH(entry, &sorter->names) {
        AUTO_FREE char *name = xstrdup(entry->key);
        map_remove(&sorter->names, slice_of(name));
        if (plan_step(sorter, name)) {
            sorter->name = take_ptr(&name);
            queue_commit(sorter->post->queue, &sorter->write, 1, on_stepped, sorter);
            return;
        }
    }
}

static void wake(struct sorter *sorter)
{
    if (!timer_is_running(sorter->next))
        timer_start(sorter->next, 0);
}

void sorter_add(struct sorter *sorter, const char *name)
{
    /* Topics that nobody wants may be countless, so they must not pile up here. */
    struct address address = address_parse(name);
    if (address.kind == ADDRESS_TOPIC &&
        !json_object_getn(directory_topics(sorter->post->directory, address.namespace),
                          address.name.data, address.name.length))
        return;
    map_put(&sorter->names, slice_of(name), sorter);
    wake(sorter);
}

void sorter_review(struct sorter *sorter, const struct directory_trigger *trigger)
{
    size_t i;
    json_t *topic;
    json_array_foreach(trigger->topics, i, topic) {
        AUTO_FREE char *mailbox = address_of_topic(trigger->namespace, json_string_value(topic));
        sorter_add(sorter, mailbox);
    }
}

static void review_trigger(const struct directory_trigger *trigger, void *arg)
{
    sorter_review(arg, trigger);
}

void sorter_review_all(struct sorter *sorter)
{
    directory_each_trigger(sorter->post->directory, review_trigger, sorter);
    wake(sorter);
}

struct sorter *sorter_new(struct post *post)
{
    struct sorter *sorter = xcalloc(1, sizeof *sorter);
    sorter->post = post;
    sorter->next = timer_new(post->controller->role->loop, take_step, sorter);
    return sorter;
}
