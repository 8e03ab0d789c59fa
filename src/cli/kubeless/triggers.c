/* `kubeless trigger`: its four types. */
#include "base/charset.h"
#include "base/text.h"
#include "cli/kubeless/commands.h"
#include "compat/kubeless/kubeless.h"
#include "model/patch.h"

#define SELECTOR "spec.functionSelector.matchLabels"

/* A verb that each type has with flags of its own. */
#define WRITING(verb, help, action, own_flags)                                   \
    (&(const struct foreign_command){.name = (verb),                             \
                                     .summary = (help),                          \
                                     ONE_NAME,                                   \
                                     .flags = {own_flags, resource_write_flags}, \
                                     .run_on = (action)})
#define CREATE(flags) WRITING("create", "Create one", resource_create, flags)
#define UPDATE(flags) WRITING("update", "Change one", resource_update, flags)

static const struct foreign_command delete_trigger_verb = {
    .name = "delete",
    .summary = "Delete one",
    ONE_NAME,
    .run_on = resource_delete,
};

static int take_function(struct edition *edition, const char *flag, struct error *err)
{
    int r = edition_require(edition, flag, "spec.function-name", err);
    const char *name = arguments_value(edition->arguments, flag, "");
    if (r < 0 || !*name || !edition->session)
        return r;

    /* One that `kaon deploy` made serves as well. */
    AUTO_JSON json_t *found = NULL;
    if (name_check(name, err) == 0)
        return session_get(edition->session, session_refer(edition->session, KIND_FUNCTION, name),
                           "", &found, err);
    return imports_get(edition->session, (struct foreign_reference){KUBELESS, "Function", name},
                       &found, err);
}

/* HTTP */

static const struct foreign_flag http_flags[] = {
    {{"function-name", "NAME", "The function"}},
    {{"path", "PATH", "The prefix that it serves; by default all"}},
    {{"hostname", "HOST", "Only for this host; by default any"}},
    {{"gateway", "CLASS", "In a cluster, the class of its Ingress"}},
    {{"tls-secret", "NAME", "In a cluster, the Secret with its certificate"}},
    {{"enableTLSAcme", .help = "In a cluster, have a certificate issued"}},
    {{"basic-auth-secret", "NAME", "Ask for a password, from the htpasswd file in this secret"}},
    {{"cors-enable", .help = "Let the pages of any site call it"}},
    {{0}},
};

static bool has_same_path(const json_t *trigger, const json_t *other)
{
    const char *a = json_text_at(trigger, "spec.path", ""),
               *b = json_text_at(other, "spec.path", "");
    return text_equal(a + strspn(a, "/"), b + strspn(b, "/"));
}

/* Kubeless gives each function a host of its own, so scripts may put several at one path. */
static int make_up_host_if_needed(struct edition *edition, struct error *err)
{
    json_t *trigger = edition->object;
    if (edition->native || !edition->session || json_at(trigger, "spec.host-name"))
        return 0;
    AUTO_JSON json_t *entries = NULL;
    int r = imports_list(edition->session, (struct foreign_reference){KUBELESS, "HTTPTrigger"},
                         &entries, err);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *other = json_at(json_array_get(entries, i), "original");
        if (json_at(other, "spec.host-name") || !has_same_path(trigger, other))
            continue;
        AUTO_FREE char *host =
            xasprintf("%s.localhost", json_text_at(trigger, "spec.function-name", ""));
        note("%s has that path for every host, so this trigger gets the host %s.",
             json_text_at(other, "metadata.name", ""), host);
        patch_set(trigger, "spec.host-name", json_string(host));
        break;
    }
    return r;
}

static void take_switch(struct edition *edition, const char *flag, const char *field)
{
    if (arguments_has(edition->arguments, flag))
        patch_set(edition->object, field, json_boolean(arguments_switch(edition->arguments, flag)));
}

static int edit_http(struct edition *edition, struct error *err)
{
    edition_take(edition, "path", "spec.path");
    edition_take(edition, "hostname", "spec.host-name");
    edition_take(edition, "gateway", "spec.gateway");
    edition_take(edition, "tls-secret", "spec.tls-secret");
    edition_take(edition, "basic-auth-secret", "spec.basic-auth-secret");
    take_switch(edition, "enableTLSAcme", "spec.tls");
    take_switch(edition, "cors-enable", "spec.cors-enable");
    int r = take_function(edition, "function-name", err);
    return r < 0 ? r : make_up_host_if_needed(edition, err);
}

static void add_http_cells(struct table *table, const json_t *trigger, const json_t *native)
{
    table_add_text(table, trigger, "spec.function-name");
    table_add_text(table, native, "spec.config.host");
    table_add_text(table, native, "spec.config.prefix");
}

static const struct resource http_resource = {
    .kind = "HTTPTrigger",
    .title = "HTTP trigger",
    .edit = edit_http,
    .headings = (const char *const[]){"NAME", "NAMESPACE", "FUNCTION NAME", "HOST", "PATH", NULL},
    .add_cells = add_http_cells,
};

static const struct foreign_command http_command = {
    .name = "http",
    .summary = "Routes",
    .subject = &http_resource,
    .commands =
        (const struct foreign_command *const[]){CREATE(http_flags), UPDATE(http_flags),
                                                &resource_list_verb, &delete_trigger_verb, NULL},
};

/* Schedules */

static const struct foreign_flag cron_flags[] = {
    {{"function", "NAME", "The function"}},
    {{"schedule", "CRON", "Such as \"*/5 * * * *\""}},
    {{"payload", "JSON", "POST this; otherwise the call is a GET", .letter = 'p'}},
    {{"payload-from-file", "FILE", "Or what this file holds", .letter = 'f'}},
    {{0}},
};

static int take_payload(struct edition *edition, struct error *err)
{
    const char *given = arguments_value(edition->arguments, "payload", "");
    const char *file = arguments_value(edition->arguments, "payload-from-file", "");
    if (*given && *file)
        return usage_error(err, "give only one of --payload and --payload-from-file");
    if (!*given && !*file)
        return 0;

    AUTO_BUFFER struct buffer bytes = {0}, text = {0};
    buffer_append(&bytes, slice_of(given));
    int r = *file ? kubeless_read(file, &bytes, err) : 0;
    if (r < 0)
        return r;
    json_error_t problem = {.text = "it is not text"};
    json_t *payload = NULL;
    if (charset_decode_file(buffer_slice(&bytes), &text) == 0)
        payload = json_loads(buffer_string(&text), JSON_DECODE_ANY, &problem);
    if (!payload)
        return error_say(err, -EINVAL, "the payload must be JSON: %s", problem.text);
    patch_set(edition->object, "spec.payload", payload);
    return 0;
}

static int edit_cron(struct edition *edition, struct error *err)
{
    int r = edition_require(edition, "schedule", "spec.schedule", err);
    if (r == 0)
        r = take_payload(edition, err);
    return r < 0 ? r : take_function(edition, "function", err);
}

static void add_cron_cells(struct table *table, const json_t *trigger, const json_t *native)
{
    table_add_text(table, native, "spec.config.schedule");
    table_add_text(table, trigger, "spec.function-name");
}

static const struct resource cron_resource = {
    .kind = "CronJobTrigger",
    .title = "Cronjob trigger",
    .edit = edit_cron,
    .headings = (const char *const[]){"NAME", "NAMESPACE", "SCHEDULE", "FUNCTION NAME", NULL},
    .add_cells = add_cron_cells,
};

static const struct foreign_command cron_command = {
    .name = "cronjob",
    .summary = "Schedules",
    .subject = &cron_resource,
    .commands =
        (const struct foreign_command *const[]){CREATE(cron_flags), UPDATE(cron_flags),
                                                &resource_list_verb, &delete_trigger_verb, NULL},
};

/* Topics */

static const struct foreign_flag subscription_flags[] = {
    {{"function-selector", "KEY=VALUE,...", "The labels of the functions"}},
    {{"trigger-topic", "NAME", "The topic"}},
    {{0}},
};

static int take_selector(struct edition *edition, const char *selector, struct error *err)
{
    AUTO_JSON json_t *labels = json_object();
    for (struct slice rest = slice_of(selector); rest.length;) {
        struct slice term = slice_split(&rest, ','), value = term;
        struct slice key = slice_trim(slice_split(&value, '='));
        if (!key.length || !memchr(term.data, '=', term.length) ||
            memchr(key.data, '!', key.length))
            return usage_error(err, "\"%.*s\" is not supported in a selector: only KEY=VALUE is",
                               SLICE_ARGS(term));
        value = slice_trim(slice_skip(value, slice_starts_with(value, SLICE("="))));
        json_object_setn_new(labels, key.data, key.length, json_text(value));
    }
    patch_set(edition->object, "spec.functionSelector", json_pack("{sO}", "matchLabels", labels));
    return 0;
}

static int edit_subscription(struct edition *edition, struct error *err)
{
    const char *selector = arguments_value(edition->arguments, "function-selector", "");
    int r = edition_require(edition, "trigger-topic", "spec.topic", err);
    if (r == 0 && !edition->native)
        r = arguments_require(edition->arguments, "function-selector", &selector, err);
    return r == 0 && *selector ? take_selector(edition, selector, err) : r;
}

static void add_subscription_cells(struct table *table, const json_t *trigger, const json_t *native)
{
    (void)native;
    AUTO_FREE char *selector = kubeless_describe_labels(json_at(trigger, SELECTOR));
    table_add_text(table, trigger, "spec.topic");
    table_add(table, "%s", selector);
}

static const char *const subscription_headings[] = {"NAME", "NAMESPACE", "TOPIC",
                                                    "FUNCTION SELECTOR", NULL};

static const struct resource kafka_resource = {
    "KafkaTrigger",        "Kafka trigger",        edit_subscription,
    subscription_headings, add_subscription_cells,
};

static const struct resource nats_resource = {
    "NATSTrigger", "NATS trigger", edit_subscription, subscription_headings, add_subscription_cells,
};

static const struct foreign_command kafka_command = {
    .name = "kafka",
    .summary = "Kafka's topics, or else the built-in ones",
    .subject = &kafka_resource,
    .flags = {(const struct foreign_flag[]){
        {{"kafka-brokers", "HOST:PORT,...", "By default $KAON_KAFKA_BROKERS"}},
        {{0}},
    }},
    .commands =
        (const struct foreign_command *const[]){CREATE(subscription_flags),
                                                UPDATE(subscription_flags), &resource_list_verb,
                                                &delete_trigger_verb, NULL},
};

static const struct foreign_command nats_command = {
    .name = "nats",
    .summary = "NATS's subjects, or else the built-in topics",
    .subject = &nats_resource,
    .flags = {(const struct foreign_flag[]){
        {{"nats-servers", "HOST:PORT,...", "By default $KAON_NATS_SERVERS"}},
        {{0}},
    }},
    .commands = (const struct foreign_command *const[]){CREATE(subscription_flags),
                                                        UPDATE(subscription_flags),
                                                        &resource_list_verb, &delete_trigger_verb,
                                                        &kubeless_nats_publish_command, NULL},
};

static const struct foreign_command kinesis_command = {
    .name = "kinesis",
    .refusal = "Kaon has no trigger for Kinesis",
};

const struct foreign_command kubeless_trigger_command = {
    .name = "trigger",
    .summary = "Connect functions to requests, schedules and topics",
    .commands =
        (const struct foreign_command *const[]){&http_command, &cron_command, &kafka_command,
                                                &nats_command, &kinesis_command, NULL},
};
