#include "triggers/kubernetes/notice.h"

/* As Kubernetes's own watches say it. */
static const char *const watch_words[] = {
    [TRACKER_ADDED] = "ADDED",
    [TRACKER_MODIFIED] = "MODIFIED",
    [TRACKER_DELETED] = "DELETED",
};

const char *notice_change_name(enum tracker_change change)
{
    static const char *const names[] = {
        [TRACKER_ADDED] = "added",
        [TRACKER_MODIFIED] = "modified",
        [TRACKER_DELETED] = "deleted",
    };
    return names[change];
}

static void offer(struct event *event, const char *attribute, const char *value)
{
    if (*value)
        event_offer_attribute(event, attribute, slice_of(value));
}

void notice_make(enum tracker_change change, const json_t *object, struct event *ret)
{
    const char *namespace = json_text_at(object, "metadata.namespace", "");
    const char *name = json_text_at(object, "metadata.name", "");
    AUTO_FREE char *subject = xasprintf("%s%s%s", namespace, *namespace ? "/" : "", name);
    AUTO_FREE char *type = xasprintf("kaon.kubernetes.%s", notice_change_name(change));

    ret->id = xasprintf("%s-%s%s", json_text_at(object, "metadata.uid", subject),
                        json_text_at(object, "metadata.resourceVersion", ""),
                        change == TRACKER_DELETED ? "-deleted" : "");
    buffer_append(&ret->key, slice_of(subject));
    offer(ret, "type", type);
    offer(ret, "change", watch_words[change]);
    offer(ret, "subject", subject);
    offer(ret, "kind", json_text_at(object, "kind", ""));
    offer(ret, "apiversion", json_text_at(object, "apiVersion", ""));
    event_add_header(ret, SLICE("content-type"), SLICE("application/json"));

    /* Not json_append, which rounds real numbers. */
    AUTO_FREE char *body = json_dumps(object, JSON_COMPACT);
    buffer_append(&ret->body, slice_of(body ?: ""));
}
