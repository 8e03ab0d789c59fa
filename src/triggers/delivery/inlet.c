#include "triggers/delivery/inlet.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "triggers/delivery/binding.h"
#include "triggers/delivery/envelope.h"
#include "triggers/delivery/job.h"
#include "triggers/delivery/status.h"

enum {
    FIRST_REOPEN_MS = 100,
    LONGEST_REOPEN_MS = 3 * SECOND_MS,
    HEALTHY_AFTER_MS = 10 * SECOND_MS,
    AWAITED_CHECK_MS = 50,
};

enum source_state { SOURCE_CLOSED, SOURCE_OPEN, SOURCE_FAILED, SOURCE_CLOSING };

struct inlet {
    struct lane *lane;
    const struct source_driver *driver;
    json_t *settings;
    char *consumer;
    struct source_options options;

    struct source *source;
    enum source_state state;
    bool retired, has_new_room;
    int64_t opened_at, reopen_at, failures;
    struct timer *step;

    enum inlet_health health;
    char *reason;
    int64_t backlog;

    /* Each parcel that the driver has pushed is in one of these until it is freed. */
    struct list held, granted, refused;
    struct list postings, posted;
};

static void step_soon(struct inlet *inlet)
{
    timer_start_by(inlet->step, 0);
}

/* The origin's side. A parcel whose source has gone has no owner. */

static struct inlet *open_owner(const struct parcel *parcel)
{
    struct inlet *inlet = parcel->owner;
    return inlet && inlet->state == SOURCE_OPEN ? inlet : NULL;
}

static void forget(struct parcel *parcel)
{
    struct inlet *inlet = parcel->owner;
    if (inlet)
        status_touch(inlet->lane->binding->status); /* Until now it has counted as lag. */
    if (inlet && inlet->retired)
        step_soon(inlet);
    parcel_free(parcel);
}

/* If the source has failed, closing it refuses the claim. */
static void claim(struct parcel *parcel)
{
    struct inlet *inlet = open_owner(parcel);
    if (inlet)
        inlet->driver->acknowledge(inlet->source, &parcel->message);
}

static void settle(struct parcel *parcel, json_t *outcome)
{
    (void)outcome;
    struct inlet *inlet = open_owner(parcel);
    if (inlet && !parcel->claimed)
        inlet->driver->acknowledge(inlet->source, &parcel->message);
    else if (!parcel->owner || parcel->claimed)
        forget(parcel);
}

static void give_back(struct parcel *parcel)
{
    struct inlet *inlet = parcel->owner;
    if (inlet && inlet->state == SOURCE_FAILED && !parcel->claimed)
        return; /* The driver may point to it until it is closed. */
    if (inlet && inlet->driver->release && !parcel->claimed)
        inlet->driver->release(inlet->source, &parcel->message);
    forget(parcel);
}

static const struct origin broker = {claim, settle, give_back, NULL};

/* Opening and closing */

static void open_source(struct inlet *inlet)
{
    inlet->state = SOURCE_OPEN;
    inlet->opened_at = clock_now_ms();
    inlet->source = inlet->driver->open(inlet, &inlet->options);
}

static void disown(struct parcel *parcel)
{
    list_remove(&parcel->of_owner);
    parcel->owner = NULL;
    if (parcel->job)
        job_claimed(parcel, false);
    if (!parcel->lane)
        parcel_free(parcel);
    else if (!parcel->claimed)
        lane_recall(parcel);
}

static void close_source(struct inlet *inlet)
{
    inlet->state = SOURCE_CLOSING;
    inlet->driver->close(take_ptr(&inlet->source));
    LIST_FOR_EACH(parcel, &inlet->held, struct parcel, of_owner)
        disown(parcel);
    status_touch(inlet->lane->binding->status);
    LIST_FOR_EACH(posting, &inlet->postings, struct posting, node)
        inlet_published(inlet, &posting->publication, -ECONNRESET, "the connection was lost");
}

static void free_inlet(struct inlet *inlet)
{
    inlet->lane->inlet = NULL;
    binding_review(inlet->lane->binding);
    timer_free(inlet->step);
    json_decref(inlet->settings);
    free(inlet->consumer);
    free(inlet->reason);
    free(inlet);
}

static void pass_on_answers(struct inlet *inlet)
{
    for (struct parcel *parcel; (parcel = LIST_FIRST(&inlet->granted, struct parcel, of_owner));) {
        list_append(&inlet->held, &parcel->of_owner);
        job_claimed(parcel, true);
    }
    LIST_FOR_EACH(parcel, &inlet->refused, struct parcel, of_owner)
        disown(parcel);
    while (inlet->posted.length) {
        struct posting *posting = LIST_FIRST(&inlet->posted, struct posting, node);
        list_remove(&posting->node);
        posting->done(posting);
    }
}

static bool has_answers(const struct inlet *inlet)
{
    return inlet->granted.length || inlet->refused.length || inlet->posted.length;
}

/* The lanes behind a hand-over have no other source for what their last calls will publish. */
static bool is_awaited(const struct inlet *inlet)
{
    const struct binding *binding = inlet->lane->binding;
    bool publishes = binding->policy.reply_topic || binding->policy.dead_letter_topic;
    if (!inlet->lane->hands_over || !publishes || binding_may_deliver(binding))
        return false;
    MAP_FOR_EACH(entry, &binding->lanes) {
        const struct lane *lane = entry->value;
        if (lane->running_jobs)
            return true;
    }
    return false;
}

static void step(void *arg)
{
    struct inlet *inlet = arg;
    while (has_answers(inlet))
        pass_on_answers(inlet);

    bool drained = inlet->retired && !inlet->held.length && !inlet->postings.length;
    int64_t pause = inlet->reopen_at - clock_now_ms();
    if (inlet->state == SOURCE_OPEN && drained && is_awaited(inlet)) {
        timer_start_by(inlet->step, AWAITED_CHECK_MS);
    } else if (inlet->state == SOURCE_FAILED || (inlet->state == SOURCE_OPEN && drained)) {
        close_source(inlet);
    } else if (inlet->state == SOURCE_OPEN && inlet->has_new_room && !inlet->retired) {
        inlet->has_new_room = false;
        inlet->driver->resume(inlet->source);
    } else if (inlet->state == SOURCE_CLOSED && inlet->retired) {
        free_inlet(inlet);
    } else if (inlet->state == SOURCE_CLOSED && pause > 0) {
        timer_start_by(inlet->step, pause);
    } else if (inlet->state == SOURCE_CLOSED) {
        open_source(inlet);
    }
}

void inlet_open(struct lane *lane, json_t *settings)
{
    const struct binding *binding = lane->binding;
    const char *function = lane->hands_over ? TRIGGER_MAIN_LANE : lane->name;
    struct inlet *inlet = xcalloc(1, sizeof *inlet);
    inlet->lane = lane;
    inlet->driver = binding->hub->driver;
    inlet->settings = json_incref(settings);
    inlet->consumer = xasprintf("kaon.%s.%s%s%s", binding->namespace, binding->name,
                                *function ? "." : "", function);
    inlet->options = (struct source_options){
        .loop = binding->hub->program->loop,
        .config = json_at(settings, "config"),
        .secret = json_at(settings, "secret"),
        .consumer = inlet->consumer,
        .lane = function,
        .at_most_once = json_bool_at(settings, "atMostOnce", false),
        .window = (size_t)json_int_at(settings, "window", 0),
    };
    inlet->health = INLET_CONNECTING;
    inlet->step = timer_new(inlet->options.loop, step, inlet);
    lane->inlet = inlet;
    step_soon(inlet);
}

bool inlet_suits(const struct inlet *inlet, const json_t *settings)
{
    return !inlet->retired && json_equal(inlet->settings, settings);
}

void inlet_retire(struct inlet *inlet)
{
    if (inlet->retired)
        return;
    inlet->retired = true;
    LIST_FOR_EACH(parcel, &inlet->held, struct parcel, of_owner)
        lane_recall(parcel);
    step_soon(inlet);
}

enum inlet_health inlet_health(const struct inlet *inlet, const char **ret_reason)
{
    *ret_reason = inlet->reason;
    return inlet->retired && !inlet->reason ? INLET_CONNECTING : inlet->health;
}

int64_t inlet_lag(const struct inlet *inlet)
{
    size_t in_hand = inlet->held.length + inlet->granted.length + inlet->refused.length;
    return inlet->backlog + (int64_t)in_hand;
}

void inlet_offer_room(struct inlet *inlet)
{
    inlet->has_new_room = true;
    step_soon(inlet);
}

static bool is_connected(const struct inlet *inlet)
{
    return inlet && inlet->state == SOURCE_OPEN && inlet->health == INLET_CONNECTED;
}

struct inlet *inlet_find_connected(const struct lane *lane)
{
    if (is_connected(lane->inlet))
        return lane->inlet;
    MAP_FOR_EACH(entry, &lane->binding->lanes) {
        const struct lane *other = entry->value;
        if (is_connected(other->inlet))
            return other->inlet;
    }
    return NULL;
}

void inlet_post(struct inlet *inlet, struct posting *posting)
{
    list_append(&inlet->postings, &posting->node);
    inlet->driver->publish(inlet->source, &posting->publication);
}

/* The driver's side */

bool inlet_has_room(struct inlet *inlet, const char *order)
{
    return inlet->state == SOURCE_OPEN && !inlet->retired && lane_has_room(inlet->lane, order);
}

void inlet_push(struct inlet *inlet, struct message *message)
{
    const struct binding *binding = inlet->lane->binding;
    envelope_complete(&message->event, binding->namespace, binding->name, inlet->driver->type);

    struct parcel *parcel = PARCEL_OF(message);
    parcel->origin = &broker;
    parcel->owner = inlet;
    list_append(&inlet->held, &parcel->of_owner);
    lane_add(inlet->lane, parcel);
    if (inlet->retired)
        lane_recall(parcel);
}

void inlet_acknowledged(struct inlet *inlet, struct message *message, bool confirmed)
{
    struct parcel *parcel = PARCEL_OF(message);
    if (!parcel->job) {
        forget(parcel);
        return;
    }
    list_append(confirmed ? &inlet->granted : &inlet->refused, &parcel->of_owner);
    step_soon(inlet);
}

void inlet_published(struct inlet *inlet, struct publication *publication, int result,
                     const char *reason)
{
    struct posting *posting = CONTAINER_OF(publication, struct posting, publication);
    posting->result = result;
    text_copy(posting->reason, sizeof posting->reason, reason ?: strerror(-result));
    list_append(&inlet->posted, &posting->node);
    step_soon(inlet);
}

void inlet_withdraw(struct inlet *inlet, const char *order)
{
    LIST_FOR_EACH(parcel, &inlet->held, struct parcel, of_owner)
        if (!parcel->claimed && text_equal(parcel->message.order, order))
            lane_recall(parcel);
}

/* Takes reason. */
static void set_health(struct inlet *inlet, enum inlet_health health, char *reason)
{
    inlet->health = health;
    free(inlet->reason);
    inlet->reason = reason;
    status_refresh(inlet->lane->binding->status);
}

void inlet_connected(struct inlet *inlet)
{
    if (inlet->state == SOURCE_OPEN && inlet->health != INLET_CONNECTED)
        set_health(inlet, INLET_CONNECTED, NULL);
}

void inlet_disconnected(struct inlet *inlet, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_health(inlet, INLET_DISCONNECTED, xvasprintf(format, args));
    va_end(args);
}

void inlet_fail(struct inlet *inlet, const char *format, ...)
{
    if (inlet->state != SOURCE_OPEN)
        return;
    va_list args;
    va_start(args, format);
    set_health(inlet, INLET_DISCONNECTED, xvasprintf(format, args));
    va_end(args);

    int64_t now = clock_now_ms();
    inlet->failures = now - inlet->opened_at >= HEALTHY_AFTER_MS ? 1 : inlet->failures + 1;
    inlet->reopen_at = now + backoff_delay(FIRST_REOPEN_MS, LONGEST_REOPEN_MS, inlet->failures);
    inlet->state = SOURCE_FAILED;
    step_soon(inlet);
}

void inlet_complain(struct inlet *inlet, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    status_complain(inlet->lane->binding->status, NULL, message);
}

void inlet_set_backlog(struct inlet *inlet, int64_t count)
{
    if (inlet->backlog != count)
        status_touch(inlet->lane->binding->status);
    inlet->backlog = MAX(count, 0);
}

void inlet_closed(struct inlet *inlet)
{
    inlet->state = SOURCE_CLOSED;
    step_soon(inlet);
}
