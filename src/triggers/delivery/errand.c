#include "triggers/delivery/errand.h"

#include "base/backoff.h"
#include "base/random.h"
#include "base/timer.h"
#include "triggers/delivery/envelope.h"
#include "triggers/delivery/inlet.h"
#include "triggers/delivery/outbox.h"
#include "triggers/delivery/status.h"

enum { FIRST_RETRY_MS = 50, LONGEST_RETRY_MS = 2000, MARK_BYTES = 16 };

enum errand_kind { ERRAND_REPLY, ERRAND_PUBLISH_DEAD, ERRAND_STORE_DEAD, ERRAND_HAND_OVER };

static const char *const purposes[] = {
    [ERRAND_REPLY] = "publish the reply",
    [ERRAND_PUBLISH_DEAD] = "publish the dead letter",
    [ERRAND_STORE_DEAD] = "store the dead letter",
    [ERRAND_HAND_OVER] = "queue the event",
};

struct errand {
    enum errand_kind kind;
    struct lane *lane;
    struct list parcels; /* one, but for the reply to a batch */
    json_t *outcome;
    char *topic;
    struct event publication;
    json_t *marks;
    struct posting posting;
    int64_t failures;
    struct timer *retry;
};

static void attempt(struct errand *errand);

static struct errand *errand_new(enum errand_kind kind, struct parcel *first, json_t *outcome)
{
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){.kind = kind, .lane = first->lane, .outcome = json_incref(outcome)};
    list_append(&errand->parcels, &first->place);
    return errand;
}

static void errand_free(struct errand *errand)
{
    timer_free(errand->retry);
    json_decref(errand->outcome);
    event_release(&errand->publication);
    free(errand->topic);
    json_decref(errand->marks);
    free(errand);
}

static void store_dead(struct parcel *parcel, json_t *outcome)
{
    if (!parcel->origin->bury) {
        attempt(errand_new(ERRAND_STORE_DEAD, parcel, outcome));
        return;
    }
    lane_remove(parcel);
    parcel->origin->bury(parcel, outcome);
}

static void on_retry(void *arg)
{
    struct errand *errand = arg;
    FOR_EACH_PARCEL(parcel, &errand->parcels)
        if (parcel->recalled)
            lane_give_back(parcel);
    if (errand->parcels.length)
        attempt(errand);
    else
        errand_free(errand);
}

static void retry_later(struct errand *errand)
{
    if (!errand->retry)
        errand->retry = timer_new(errand->lane->binding->hub->program->loop, on_retry, errand);
    timer_start(errand->retry, backoff_delay(FIRST_RETRY_MS, LONGEST_RETRY_MS, ++errand->failures));
}

static void finish(struct errand *errand, int result, const char *reason)
{
    if (result == 0) {
        errand_settle(&errand->parcels, NULL);
        errand_free(errand);
        return;
    }

    AUTO_FREE char *error = xasprintf("cannot %s: %s", purposes[errand->kind], reason);
    status_complain(errand->lane->binding->status, json_text_at(errand->outcome, "function", NULL),
                    error);
    if (result != -EINVAL || !errand->topic) {
        retry_later(errand);
        return;
    }

    if (errand->kind == ERRAND_REPLY)
        json_object_set_new(errand->outcome, "error", json_text(slice_of(error)));
    FOR_EACH_PARCEL(parcel, &errand->parcels)
        store_dead(parcel, errand->outcome);
    errand_free(errand);
}

static void on_posted(struct posting *posting)
{
    finish(CONTAINER_OF(posting, struct errand, posting), posting->result, posting->reason);
}

static void on_written(int status, const char *detail, void *arg)
{
    bool hopeless = status == 400 || status == 413 || status == 422;
    finish(arg, status == 200 ? 0 : hopeless ? -EINVAL : -EAGAIN, detail);
}

static void publish_to_broker(struct errand *errand)
{
    struct inlet *inlet = inlet_find_connected(errand->lane);
    if (!inlet) {
        finish(errand, -ENOTCONN, "the broker is not connected");
        return;
    }
    struct publication publication = {
        .topic = errand->topic,
        .event = &errand->publication,
        .cause = &FIRST_PARCEL(&errand->parcels)->message.event,
        .is_dead_letter = errand->kind == ERRAND_PUBLISH_DEAD,
        .strikes = errand->posting.publication.strikes,
    };
    errand->posting = (struct posting){publication, on_posted};
    inlet_post(inlet, &errand->posting);
}

static json_t *queue_item(const struct errand *errand)
{
    const struct binding *binding = errand->lane->binding;
    if (errand->topic)
        return json_pack("{ss sb ss ss so}", "op", "publish", "sequel", true, "namespace",
                         binding->namespace, "topic", errand->topic, "event",
                         event_to_json(&errand->publication));

    json_t *event = event_to_json(&FIRST_PARCEL(&errand->parcels)->message.event);
    if (errand->kind == ERRAND_HAND_OVER)
        return json_pack("{ss ss ss so sO*}", "op", "fire", "namespace", binding->namespace,
                         "trigger", binding->name, "event", event, "marks", errand->marks);
    return json_pack("{ss ss ss ss so sO}", "op", "dead", "namespace", binding->namespace,
                     "trigger", binding->name, "lane", errand->lane->name, "event", event,
                     "outcome", errand->outcome);
}

static void attempt(struct errand *errand)
{
    const struct hub *hub = errand->lane->binding->hub;
    if (errand->topic && hub->driver)
        publish_to_broker(errand);
    else
        outbox_send(hub->outbox, queue_item(errand), on_written, errand);
}

void errand_settle(struct list *parcels, json_t *outcome)
{
    FOR_EACH_PARCEL(parcel, parcels) {
        lane_remove(parcel);
        parcel->origin->settle(parcel, outcome);
    }
}

void errand_reply(struct list *parcels, struct event *reply, json_t *outcome)
{
    struct errand *errand = errand_new(ERRAND_REPLY, FIRST_PARCEL(parcels), outcome);
    FOR_EACH_PARCEL(parcel, parcels)
        list_append(&errand->parcels, &parcel->place);
    errand->topic = xstrdup(errand->lane->binding->policy.reply_topic);
    errand->publication = *reply;
    *reply = (struct event){0};
    attempt(errand);
}

void errand_bury(struct parcel *parcel, json_t *outcome)
{
    const struct binding *binding = parcel->lane->binding;
    if (!binding->policy.dead_letter_topic) {
        store_dead(parcel, outcome);
        return;
    }
    struct errand *errand = errand_new(ERRAND_PUBLISH_DEAD, parcel, outcome);
    errand->topic = xstrdup(binding->policy.dead_letter_topic);
    envelope_pack_dead_letter(&parcel->message.event, binding->namespace, binding->name, outcome,
                              binding->policy.dead_letter_format, &errand->publication);
    attempt(errand);
}

/* The queue drops an event whose first mark it knows. The outbox may send any event twice. */
static json_t *marks_of(const struct message *message)
{
    if (message->fingerprint && message->redelivered)
        return json_pack("[s]", message->fingerprint);
    AUTO_FREE char *unique = random_hex(MARK_BYTES);
    return json_pack("[ss*]", unique, message->fingerprint);
}

void errand_hand_over(struct parcel *parcel)
{
    struct errand *errand = errand_new(ERRAND_HAND_OVER, parcel, NULL);
    if (parcel->claimed || parcel->message.fingerprint)
        errand->marks = marks_of(&parcel->message);
    attempt(errand);
}
