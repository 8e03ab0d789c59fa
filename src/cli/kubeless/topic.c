/* `kubeless topic`, and `kubeless trigger nats publish`: the built-in queue's topics. */
#include "base/text.h"
#include "cli/kubeless/commands.h"
#include "compat/kubeless/kubeless.h"

static int send_event(struct session *session, const char *collection, const char *name,
                      const char *data, json_t **ret, struct error *err)
{
    AUTO_FREE char *path = session_path(session, collection, name, "/events");
    AUTO_PAYLOAD struct payload payload = {0};
    buffer_append(&payload.body, slice_of(data));
    struct client_request request = payload_request(&payload, "POST", path);
    return session_call(session, &request, NULL, ret, err);
}

/* This program speaks to no broker, so a trigger that reads one is handed the event. Returns how
 * many were. */
static int fire_brokered(struct session *session, const char *kind, const char *topic,
                         const char *data, struct error *err)
{
    AUTO_JSON json_t *entries = NULL;
    int r = imports_list(session, (struct foreign_reference){KUBELESS, kind}, &entries, err);
    int count = 0;
    for (size_t i = 0; i < json_array_size(entries) && r == 0; i++) {
        const json_t *entry = json_array_get(entries, i), *trigger = resource_native(entry);
        if (!text_equal(json_text_at(entry, "original.spec.topic", NULL), topic) ||
            text_equal(json_text_at(trigger, "spec.type", NULL), "queue"))
            continue;
        const char *name = reference_of(trigger).name;
        r = send_event(session, "triggers", name, data, NULL, err);
        if (r == 0)
            note("The trigger %s was handed the message; its broker has not seen it.", name);
        count++;
    }
    return r < 0 ? r : count;
}

static int fetch_topics(struct session *session, json_t **ret, struct error *err)
{
    AUTO_FREE char *path = session_path(session, "topics", NULL, "");
    return session_call(session, &(struct client_request){.path = path}, NULL, ret, err);
}

static bool has_trigger(const json_t *topics, const char *name)
{
    size_t i;
    json_t *topic;
    json_array_foreach(json_at(topics, "items"), i, topic)
        if (text_equal(json_text_at(topic, "name", NULL), name))
            return json_array_size(json_at(topic, "triggers")) > 0;
    return false;
}

static int publish(const struct arguments *arguments, const char *kind, struct error *err)
{
    const char *topic = "", *data = "";
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *topics = NULL, *receipt = NULL;
    int r = arguments_require(arguments, "topic", &topic, err);
    if (r == 0)
        r = arguments_require(arguments, "data", &data, err);
    if (r == 0)
        r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = fetch_topics(session, &topics, err);
    if (r == 0)
        r = fire_brokered(session, kind, topic, data, err);
    if (r < 0 || (r > 0 && !has_trigger(topics, topic)))
        return MIN(r, 0);

    r = send_event(session, "topics", topic, data, &receipt, err);
    if (r == 0 && json_int_at(receipt, "queued", 0) == 0)
        note("No function listens to %s yet. The message is kept for the first that does.", topic);
    return r;
}

static int publish_for_kafka(const struct arguments *arguments, struct error *err)
{
    return publish(arguments, "KafkaTrigger", err);
}

static int publish_for_nats(const struct arguments *arguments, struct error *err)
{
    if (arguments_has(arguments, "url"))
        note("--url is not used: the message goes to the triggers of this server.");
    return publish(arguments, "NATSTrigger", err);
}

static int create(const struct arguments *arguments, struct error *err)
{
    int r = name_check_topic(arguments->words[0], err);
    if (r == 0)
        note("The built-in topic %s needs no creating.", arguments->words[0]);
    return r;
}

static int purge(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = foreign_session_open(arguments, &session, err);
    if (r < 0)
        return r;
    AUTO_FREE char *path = session_path(session, "topics", arguments->words[0], "");
    struct client_request request = {.method = "DELETE", .path = path};
    return session_call(session, &request, NULL, NULL, err);
}

static int list(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *topics = NULL;
    int r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = fetch_topics(session, &topics, err);
    size_t i;
    json_t *topic;
    json_array_foreach(json_at(topics, "items"), i, topic)
        print("%s", json_text_at(topic, "name", ""));
    return r;
}

static const struct foreign_command publish_to_topic_command = {
    .name = "publish",
    .summary = "Send a message to a topic's triggers",
    .flags = {(const struct foreign_flag[]){
        {{"topic", "NAME", "The topic"}},
        {{"data", "DATA", "The message"}},
        {{0}},
    }},
    .run = publish_for_kafka,
};

const struct foreign_command kubeless_nats_publish_command = {
    .name = "publish",
    .summary = "Send a message to a topic's triggers",
    .flags = {(const struct foreign_flag[]){
        {{"topic", "NAME", "The topic"}},
        {{"data", "DATA", "The message"}, "message"},
        {{"url", "URL", "Has no effect"}},
        {{0}},
    }},
    .run = publish_for_nats,
};

static const struct foreign_command create_command = {
    .name = "create",
    .summary = "Check a topic's name; a built-in topic needs no creating",
    ONE_NAME,
    .run = create,
};

static const struct foreign_command purge_command = {
    .name = "delete",
    .summary = "Drop a topic's messages that no trigger has claimed",
    ONE_NAME,
    .run = purge,
};

static const struct foreign_command list_command = {
    .name = "list",
    .aliases = "ls",
    .summary = "List the topics that have a trigger or a message",
    .run = list,
};

const struct foreign_command kubeless_topic_command = {
    .name = "topic",
    .summary = "Publish to topics, and list them",
    .flags = {(const struct foreign_flag[]){
        {{"kafka-namespace", "NAME", "Has no effect"}},
        {{0}},
    }},
    .commands = (const struct foreign_command *const[]){&publish_to_topic_command, &create_command,
                                                        &list_command, &purge_command, NULL},
};
