#include "ingress/upkeep.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "client/report.h"
#include "ingress/blueprint.h"
#include "kube/owner.h"

#define FIRST_PAUSE_MS ((int64_t)100)
#define LONGEST_PAUSE_MS (30 * SECOND_MS)
#define CALM_MS (2 * LONGEST_PAUSE_MS) /* after which earlier writes no longer count */
#define OWNER_RETRY_MS (2 * SECOND_MS)

enum { MOST_WRITES = 8 };

struct upkeep {
    struct kube *kube;
    struct client *controller;
    const json_t *settings;
    char *path; /* of the namespace's Ingresses */

    struct map entries; /* by the Ingress's name */
    struct list due;
    size_t writes;
    struct timer *pump;
    bool complete;
    char *view_trouble;

    /* The routers' Service owns every Ingress, so that Kubernetes removes them with the release. */
    json_t *owner; /* a list that refers to it; NULL until it has been read */
    char *owner_trouble;
    struct timer *owner_timer;
    bool asking_for_owner;
};

/* One Ingress that exists or should, or whose trigger's status still speaks of it. */
struct entry {
    struct upkeep *upkeep;
    char *name;
    struct list_node node;
    json_t *trigger, *blueprint, *actual; /* each may be NULL */
    struct report *report;                /* while there is a trigger */

    struct client_call *call;
    char *refusal;
    /* Every write is followed by a pause that grows while more are needed. That lets the mirror
     * catch up, and slows both retries and a fight with another controller. */
    struct timer *pause;
    int64_t recent_writes, written_at_ms;
};

static void review_soon(void *arg)
{
    struct entry *entry = arg;
    if (!entry->node.owner)
        list_append(&entry->upkeep->due, &entry->node);
    timer_start_by(entry->upkeep->pump, 0);
}

static void review_all(struct upkeep *upkeep)
{
    MAP_FOR_EACH(slot, &upkeep->entries)
        review_soon(slot->value);
}

/* The owner */

static void on_owner(const struct client_reply *reply, void *arg)
{
    struct upkeep *upkeep = arg;
    if (reply->result == 0) {
        upkeep->asking_for_owner = false;
        upkeep->owner = owner_references(reply->json);
    } else {
        timer_start(upkeep->owner_timer, OWNER_RETRY_MS);
    }
    replace_string(&upkeep->owner_trouble, reply->result < 0 ? reply->error.message : NULL);
    review_all(upkeep);
}

static void ask_for_owner(void *arg)
{
    struct upkeep *upkeep = arg;
    upkeep->asking_for_owner = true;
    owner_fetch(upkeep->kube, upkeep->settings, OWNER_ROUTER_SERVICE, on_owner, upkeep);
}

static bool is_owned(const struct entry *entry)
{
    const json_t *wanted = json_array_get(entry->upkeep->owner, 0);
    size_t i;
    json_t *owner;
    json_array_foreach(json_at(entry->actual, "metadata.ownerReferences"), i, owner)
        if (json_equal(json_at(owner, "uid"), json_at(wanted, "uid")))
            return true;
    return false;
}

/* Writing */

static void on_written(const struct client_reply *reply, void *arg)
{
    struct entry *entry = arg;
    entry->call = NULL;
    entry->upkeep->writes--;
    bool failed = reply->result < 0 && (entry->blueprint || reply->status != 404);
    if (failed && !text_equal(entry->refusal, reply->error.message))
        log_warning("cannot write the Ingress %s: %s", entry->name, reply->error.message);
    replace_string(&entry->refusal, failed ? reply->error.message : NULL);

    if (clock_now_ms() - entry->written_at_ms > CALM_MS)
        entry->recent_writes = 0;
    entry->written_at_ms = clock_now_ms();
    timer_start(entry->pause,
                backoff_delay(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, ++entry->recent_writes));
    review_soon(entry);
}

/* Starts whatever write is needed. NULL if none is. */
static struct client_call *mend(struct entry *entry)
{
    struct upkeep *upkeep = entry->upkeep;
    AUTO_FREE char *path = xasprintf("%s/%s", upkeep->path, entry->name);
    if (!entry->blueprint) {
        struct client_request request = {.method = "DELETE", .path = path};
        bool stays = entry->actual && !json_at(entry->actual, "metadata.deletionTimestamp");
        return stays ? kube_send(upkeep->kube, &request, on_written, entry) : NULL;
    }
    if (!blueprint_is_met(entry->blueprint, entry->actual) || !is_owned(entry)) {
        AUTO_JSON json_t *object = json_deep_copy(entry->blueprint);
        json_object_set(json_at(object, "metadata"), "ownerReferences", upkeep->owner);
        return kube_apply(upkeep->kube, path, object, on_written, entry);
    }
    AUTO_JSON json_t *patch = blueprint_trim(entry->blueprint, entry->actual);
    struct client_request request = {.method = "PATCH", .path = path, .json = patch};
    return patch ? kube_send(upkeep->kube, &request, on_written, entry) : NULL;
}

static void tell_trigger(struct entry *entry)
{
    const struct upkeep *upkeep = entry->upkeep;
    if (!entry->blueprint) {
        report_set(entry->report, "ingress", NULL, true);
        return;
    }
    const char *error = upkeep->view_trouble ?: upkeep->owner_trouble ?: entry->refusal;
    if (!error && !blueprint_is_met(entry->blueprint, entry->actual))
        return;

    json_t *status = blueprint_status(entry->blueprint, entry->actual);
    json_object_set(status, "observedGeneration", json_at(entry->trigger, "metadata.generation"));
    if (error)
        json_object_set_new(status, "error", json_text(slice_of(error)));
    report_set(entry->report, "ingress", status, true);
}

static void free_entry(struct entry *entry)
{
    map_remove(&entry->upkeep->entries, slice_of(entry->name));
    report_free(entry->report);
    timer_free(entry->pause);
    json_decref(entry->trigger);
    free(entry->refusal);
    free(entry->name);
    free(entry);
}

static void review(struct entry *entry)
{
    struct upkeep *upkeep = entry->upkeep;
    if (entry->call)
        return;
    if (!entry->blueprint && !entry->actual && !json_at(entry->trigger, "status.ingress")) {
        free_entry(entry);
        return;
    }

    bool lacks_owner = entry->blueprint && !upkeep->owner;
    if (lacks_owner && !upkeep->asking_for_owner)
        ask_for_owner(upkeep);
    if (upkeep->complete && !lacks_owner && !timer_is_running(entry->pause)) {
        entry->call = mend(entry);
        if (entry->call)
            upkeep->writes++;
        else
            replace_string(&entry->refusal, NULL);
    }
    if (entry->report && !entry->call)
        tell_trigger(entry);
}

static void pump(void *arg)
{
    struct upkeep *upkeep = arg;
    while (upkeep->due.first && upkeep->writes < MOST_WRITES) {
        struct entry *entry = LIST_FIRST(&upkeep->due, struct entry, node);
        list_remove(&entry->node);
        review(entry);
    }
}

/* What it is told */

static struct entry *get_entry(struct upkeep *upkeep, const char *name)
{
    struct entry *entry = map_get(&upkeep->entries, slice_of(name));
    if (entry)
        return entry;
    entry = xmalloc(sizeof *entry);
    *entry = (struct entry){
        .upkeep = upkeep,
        .name = xstrdup(name),
        .pause = timer_new(kube_loop(upkeep->kube), review_soon, entry),
    };
    map_put(&upkeep->entries, slice_of(name), entry);
    return entry;
}

void upkeep_set_trigger(struct upkeep *upkeep, const char *namespace, const char *name,
                        json_t *trigger)
{
    AUTO_FREE char *own_name = blueprint_name(upkeep->settings, namespace, name);
    AUTO_JSON json_t *blueprint = blueprint_make(upkeep->settings, trigger);
    bool is_known = map_get(&upkeep->entries, slice_of(own_name));
    if (!is_known && !blueprint && !json_at(trigger, "status.ingress"))
        return;

    struct entry *entry = get_entry(upkeep, own_name);
    if (!json_equal(json_at(entry->trigger, "metadata.uid"), json_at(trigger, "metadata.uid"))) {
        report_free(entry->report);
        entry->report = trigger ? report_new(upkeep->controller, trigger) : NULL;
    }
    if ((blueprint || entry->blueprint) && !json_equal(blueprint, entry->blueprint)) {
        timer_stop(entry->pause);
        entry->recent_writes = 0;
        replace_string(&entry->refusal, NULL);
    }
    json_decref(entry->trigger);
    json_decref(entry->blueprint);
    entry->trigger = json_incref(trigger);
    entry->blueprint = take_ptr(&blueprint);
    review_soon(entry);
}

void upkeep_set_ingress(struct upkeep *upkeep, const char *name, json_t *ingress)
{
    struct entry *entry = get_entry(upkeep, name);
    json_decref(entry->actual);
    entry->actual = json_incref(ingress);
    json_object_del(json_at(ingress, "metadata"), "managedFields"); /* most of its size */

    /* It may have gone with its owner, and then must not come back under that one's uid. */
    if (!ingress && entry->blueprint)
        json_decref(take_ptr(&upkeep->owner));
    review_soon(entry);
}

void upkeep_set_view(struct upkeep *upkeep, bool complete, const char *trouble)
{
    upkeep->complete = complete;
    replace_string(&upkeep->view_trouble, trouble);
    review_all(upkeep);
}

char *upkeep_collection(const struct upkeep *upkeep)
{
    AUTO_FREE char *selector = blueprint_selector(upkeep->settings);
    struct buffer path = {0};
    buffer_append(&path, slice_of(upkeep->path));
    client_add_parameter(&path, "labelSelector", selector);
    return buffer_take(&path);
}

struct upkeep *upkeep_new(struct kube *kube, struct client *controller, const json_t *settings)
{
    struct upkeep *upkeep = xmalloc(sizeof *upkeep);
    *upkeep = (struct upkeep){
        .kube = kube,
        .controller = controller,
        .settings = settings,
        .path = xasprintf("/apis/networking.k8s.io/v1/namespaces/%s/ingresses",
                          json_text_at(settings, "namespace", "")),
        .pump = timer_new(kube_loop(kube), pump, upkeep),
        .owner_timer = timer_new(kube_loop(kube), ask_for_owner, upkeep),
    };
    return upkeep;
}
