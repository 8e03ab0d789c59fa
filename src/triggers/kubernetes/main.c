/* A subscription for each kubernetes trigger. It only queues changes; the queue's program delivers.
 */
#include "base/map.h"
#include "base/text.h"
#include "client/follower.h"
#include "triggers/kubernetes/subscription.h"

#define TYPE "kubernetes"

struct subscriber {
    const struct program *program;
    struct follower *follower;
    struct map subscriptions; /* by NAMESPACE/NAME */
    bool listed;
};

static void note_secret(struct subscriber *subscriber, const char *namespace, const char *name)
{
    if (!subscriber->listed)
        return;
    MAP_FOR_EACH(entry, &subscriber->subscriptions)
        subscription_note_secret(entry->value, namespace, name);
}

static void on_put(json_t *object, void *arg)
{
    struct subscriber *subscriber = arg;
    const char *namespace = json_text_at(object, "metadata.namespace", "");
    const char *name = json_text_at(object, "metadata.name", "");
    if (text_equal(json_text_at(object, "kind", NULL), "Secret")) {
        note_secret(subscriber, namespace, name);
        return;
    }
    if (!text_equal(json_text_at(object, "spec.type", NULL), TYPE))
        return;

    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    struct subscription *subscription = map_get(&subscriber->subscriptions, slice_of(key));
    if (subscription)
        subscription_update(subscription, object);
    else
        map_put(&subscriber->subscriptions, slice_of(key),
                subscription_new(subscriber->program, object));
}

static void on_remove(const char *kind, const char *namespace, const char *name, void *arg)
{
    struct subscriber *subscriber = arg;
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, name);
    if (text_equal(kind, "Secret"))
        note_secret(subscriber, namespace, name);
    else
        subscription_free(map_remove(&subscriber->subscriptions, slice_of(key)));
}

static void on_listed(void *arg)
{
    struct subscriber *subscriber = arg;
    subscriber->listed = true;
}

static void start(const struct program *program, void *arg)
{
    static const struct follower_events events = {on_put, on_remove, on_listed};

    struct subscriber *subscriber = arg;
    subscriber->program = program;
    subscriber->follower =
        follower_start(program->client, "triggers,secrets", program->member, &events, subscriber);
}

int main(void)
{
    static const struct program_events events = {.start = start};
    static struct subscriber subscriber;
    return program_run(TYPE, &events, &subscriber);
}
