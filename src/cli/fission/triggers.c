/* `kaon fission timetrigger`, `mqtrigger` and `watch`. */
#include "base/text.h"
#include "cli/fission/noun.h"
#include "model/patch.h"

#define FUNCTION_FLAG                                                           \
    {                                                                           \
        {                                                                       \
            "function", "NAME", "The function to call", "spec.functionref.name" \
        }                                                                       \
    }

#define CALLS_BY_NAME "\"functionref\": {\"type\": \"name\"}"

/* Timers */

static const struct column timer_columns[] = {
    {"NAME", "metadata.name"},
    {"CRON", "spec.cron"},
    {"FUNCTION_NAME", "spec.functionref.name"},
    {"METHOD", "spec.method", "POST"},
    {"SUBPATH", "spec.subpath", "/"},
    {0},
};

const struct noun timer_noun = {
    .kind = "TimeTrigger",
    .called = "trigger",
    .file_prefix = "timetrigger",
    .required = {"function", "cron"},
    .defaults = "{" CALLS_BY_NAME "}",
    .columns = timer_columns,
    .named_after = {"function"},
};

static const struct foreign_flag timer_flags[] = {
    FUNCTION_FLAG,
    {{"cron", "SCHEDULE", "When to call it, such as '@every 5m'", "spec.cron"}},
    {{"method", "METHOD", "The method of the call (POST)", "spec.method"}},
    {{"subpath", "PATH", "The path of the call (/)", "spec.subpath"}},
    {{0}},
};

static const struct foreign_command create_timer = {
    .name = "create",
    .summary = "Call a function on a schedule",
    .flags = {create_flags, timer_flags},
    .run_on = noun_create,
};

static const struct foreign_command update_timer = {
    .name = "update",
    .summary = "Change a timer",
    .flags = {name_flags, timer_flags},
    .run_on = noun_update,
};

static const struct foreign_command show_schedule = {
    .name = "showschedule",
    .aliases = "show",
    .refusal = "use \"kaon trigger preview SCHEDULE\"",
};

const struct foreign_command timer_commands = {
    .name = "timetrigger",
    .aliases = "tt timer",
    .summary = "Timers",
    .subject = &timer_noun,
    .commands =
        (const struct foreign_command *const[]){&create_timer, &get_verb, &update_timer,
                                                &delete_verb, &list_verb, &show_schedule, NULL},
};

/* Queues */

static const struct column queue_columns[] = {
    {"NAME", "metadata.name"},
    {"FUNCTION_NAME", "spec.functionref.name"},
    {"MESSAGE_QUEUE_TYPE", "spec.messageQueueType"},
    {"TOPIC", "spec.topic"},
    {"RESPONSE_TOPIC", "spec.respTopic"},
    {"ERROR_TOPIC", "spec.errorTopic"},
    {"MAX_RETRIES", "spec.maxRetries", "0"},
    {"PUB_MSG_CONTENT_TYPE", "spec.contentType"},
    {"NAMESPACE", "metadata.namespace"},
    {0},
};

const struct noun queue_trigger_noun = {
    .kind = "MessageQueueTrigger",
    .called = "trigger",
    .file_prefix = "mqtrigger",
    .required = {"function", "topic"},
    .defaults = "{" CALLS_BY_NAME ", \"messageQueueType\": \"kafka\", \"mqtkind\": \"keda\","
                " \"maxRetries\": 0, \"contentType\": \"application/json\"}",
    .columns = queue_columns,
    .named_after = {"function"},
};

static const struct foreign_flag queue_flags[] = {
    FUNCTION_FLAG,
    {{"mqtype", "TYPE", "The kind of broker (kafka)", "spec.messageQueueType"}},
    {{"mqtkind", "KIND", "keda or fission (keda)", "spec.mqtkind"}},
    {{"topic", "TOPIC", "Where messages come from", "spec.topic"}},
    {{"resptopic", "TOPIC", "Where answers go", "spec.respTopic"}},
    {{"errortopic", "TOPIC", "Where failures go", "spec.errorTopic"}},
    {{"maxretries", "N", "How often a failed call is repeated (0)", "spec.maxRetries"}},
    {{"contenttype", "TYPE", "That of messages (application/json)", "spec.contentType",
      .letter = 'c'}},
    {{"metadata", "KEY=VALUE", "How to reach the broker", "spec.metadata"}, .splits = true},
    {{"secret", "NAME", "The secret that holds its credentials", "spec.secret"}},
    {{"pollinginterval", "SECONDS", "How often KEDA looks for messages", "spec.pollingInterval"}},
    {{"cooldownperiod", "SECONDS", "How long KEDA keeps idle consumers", "spec.cooldownPeriod"}},
    {{"minreplicacount", "N", "The fewest consumers", "spec.minReplicaCount"}},
    {{"maxreplicacount", "N", "The most consumers", "spec.maxReplicaCount"}},
    {{0}},
};

static const struct foreign_command create_queue_trigger = {
    .name = "create",
    .summary = "Call a function for each message of a topic",
    .flags = {create_flags, queue_flags},
    .run_on = noun_create,
};

static const struct foreign_command update_queue_trigger = {
    .name = "update",
    .summary = "Change a queue trigger",
    .flags = {name_flags, queue_flags},
    .run_on = noun_update,
};

const struct foreign_command queue_trigger_commands = {
    .name = "mqtrigger",
    .aliases = "mqt messagequeue",
    .summary = "Triggers on message queues",
    .subject = &queue_trigger_noun,
    .commands = (const struct foreign_command *const[]){&create_queue_trigger, &get_verb,
                                                        &update_queue_trigger, &delete_verb,
                                                        &list_verb, NULL},
};

/* Watches */

static int complete_watch(struct errand *errand, json_t *watch, struct error *err)
{
    (void)err;
    if (!json_at(watch, "spec.namespace"))
        patch_set(watch, "spec.namespace",
                  json_text(slice_of(errand->namespace ?: DEFAULT_NAMESPACE)));
    return 0;
}

static const struct column watch_columns[] = {
    {"NAME", "metadata.name"},
    {"NAMESPACE", "spec.namespace"},
    {"OBJTYPE", "spec.type"},
    {"LABELS", "spec.labelselector"},
    {"FUNCTION_NAME", "spec.functionref.name"},
    {0},
};

const struct noun watch_noun = {
    .kind = "KubernetesWatchTrigger",
    .called = "trigger",
    .file_prefix = "kubewatch",
    .required = {"function"},
    .defaults = "{" CALLS_BY_NAME ", \"type\": \"pod\"}",
    .columns = watch_columns,
    .named_after = {"function"},
    .complete = complete_watch,
};

static const struct foreign_flag watch_flags[] = {
    FUNCTION_FLAG,
    {{"type", "TYPE", "What to watch (pod)", "spec.type"}},
    {{"ns", "NAME", "The namespace of Kubernetes to watch (--namespace)", "spec.namespace"}},
    {{"labels", "KEY=VALUE", "A selector, which Fission ignores too", "spec.labelselector"},
     .splits = true},
    {{0}},
};

static const struct foreign_command create_watch = {
    .name = "create",
    .summary = "Call a function when objects of Kubernetes change",
    .flags = {create_flags, watch_flags},
    .run_on = noun_create,
};

const struct foreign_command watch_commands = {
    .name = "watch",
    .aliases = "w",
    .summary = "Watches of Kubernetes",
    .subject = &watch_noun,
    .commands = (const struct foreign_command *const[]){&create_watch, &get_verb, &delete_verb,
                                                        &list_verb, NULL},
};
