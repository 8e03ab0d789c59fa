/* The commands that put an event in the built-in queue: publish and trigger fire. */
#include "cli/absence.h"
#include "cli/output.h"
#include "cli/payload.h"

static bool reached_nobody(const json_t *receipt)
{
    return !json_bool_at(receipt, "duplicate", false) && json_int_at(receipt, "queued", 0) == 0;
}

static int publish(const struct arguments *arguments, struct error *err)
{
    const char *topic = arguments->words[0];
    if (name_check_topic(topic, err) < 0)
        return WRONG_USAGE;
    if (!arguments_has(arguments, "body"))
        return usage_error(err, "give the event's body with -d DATA, -d @FILE or -d @-");

    AUTO_PAYLOAD struct payload payload = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = payload_read(arguments, &payload, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = session_path(session, "topics", topic, "/events");
    AUTO_JSON json_t *receipt = NULL;
    r = payload_enqueue(session, &payload, "POST", path, &receipt, err);
    if (r == 0 && reached_nobody(receipt))
        note("No trigger listens to %s yet. The event is kept for the first that does.", topic);
    return r;
}

const struct command publish_command = {
    .name = "publish",
    .operands = "TOPIC -d DATA|@FILE",
    .least_words = 1,
    .most_words = 1,
    .summary = "Put an event on a built-in topic",
    .details =
        "Prints the event's id once it is on disk. Each trigger of the topic gets it; if there\n"
        "is none, it is kept for the first. The body's type is told as for \"kaon call\".",
    .example = "kaon publish orders -d '{\"item\": \"tea\"}' --key customer-7",
    .flags = {payload_flags, queueing_flags, session_flags},
    .run = publish,
};

static int fire(const struct arguments *arguments, struct error *err)
{
    AUTO_PAYLOAD struct payload payload = {0};
    AUTO_SESSION struct session *session = NULL;
    int r = payload_read(arguments, &payload, err);
    if (r == 0)
        r = session_open_named(arguments, &session, err);
    if (r != 0)
        return r;

    struct reference reference = session_refer(session, KIND_TRIGGER, arguments->words[0]);
    AUTO_FREE char *path = reference_path(reference, "/events");
    AUTO_JSON json_t *trigger = NULL;
    r = absence_get(session, reference, &trigger, err);
    if (r < 0 && r != -EACCES) /* A token that may only invoke does without the usual payload. */
        return r;

    const char *usual = json_text_at(trigger, "spec.config.payload", NULL);
    if (usual && !arguments_has(arguments, "body"))
        buffer_append(&payload.body, slice_of(usual));
    AUTO_JSON json_t *receipt = NULL;
    r = payload_enqueue(session, &payload, "POST", path, &receipt, err);
    if (r == 0 && reached_nobody(receipt))
        note("The trigger calls no function, so the event was skipped.");
    else if (r == 0 && json_bool_at(trigger, "spec.paused", false))
        note("The trigger is paused: the event waits for \"kaon trigger resume %s%s\".",
             reference.name, namespace_flag(reference.namespace).text);
    return r;
}

const struct command trigger_fire_command = {
    .name = "trigger fire",
    .operands = "TRIGGER",
    .least_words = 1,
    .most_words = 1,
    .summary = "Give a trigger one event now",
    .details = "Prints the event's id once it is on disk. It is delivered like the trigger's own\n"
               "events, retries included. Without -d, the body is the trigger's payload, if any.",
    .example = "kaon trigger fire nightly",
    .flags = {payload_flags, queueing_flags, session_flags},
    .run = fire,
};
