#include "cli/output.h"
#include "cli/session.h"
#include "cli/table.h"

static void print_topics(const json_t *topics)
{
    static const char *const headings[] = {"NAME", "QUEUED", "UNCLAIMED", "TRIGGERS", NULL};
    struct table table = {.headings = headings};
    size_t i;
    json_t *topic;
    json_array_foreach(topics, i, topic) {
        AUTO_FREE char *triggers = join(json_at(topic, "triggers"), ",");
        table_add_text(&table, topic, "name");
        table_add_number(&table, topic, "queued");
        table_add_number(&table, topic, "unclaimed");
        table_add(&table, "%s", triggers);
    }
    table_print(&table);
}

static int list_topics(const struct arguments *arguments, struct error *err)
{
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = session_path(session, "topics", NULL, "");
    AUTO_JSON json_t *list = NULL;
    r = session_call(session, &(struct client_request){.path = path}, NULL, &list, err);
    if (r < 0)
        return r;
    if (format != FORMAT_TEXT)
        print_value(list, format);
    else if (json_array_size(json_at(list, "items")))
        print_topics(json_at(list, "items"));
    else
        note("No topic in namespace %s has a trigger or an event.", session->namespace);
    return 0;
}

const struct command topics_list_command = {
    .name = "topics list",
    .summary = "List the built-in topics",
    .details = "Queued events wait for the topic's triggers, and count once for each function.\n"
               "Unclaimed ones were published while it had none, and go to the first that appears.",
    .example = "kaon topics list",
    .flags = {format_flags, session_flags},
    .run = list_topics,
};

static int purge_topic(const struct arguments *arguments, struct error *err)
{
    const char *topic = arguments->words[0];
    AUTO_SESSION struct session *session = NULL;
    int r = name_check_topic(topic, err) < 0 ? WRONG_USAGE : session_open(arguments, &session, err);
    if (r != 0)
        return r;

    AUTO_FREE char *path = session_path(session, "topics", topic, "");
    struct client_request request = {.method = "DELETE", .path = path};
    AUTO_JSON json_t *reply = NULL;
    r = session_call(session, &request, NULL, &reply, err);
    if (r == 0)
        print("%s purged", counted(json_int_at(reply, "purged", 0), "unclaimed event").text);
    return r;
}

const struct command topics_purge_command = {
    .name = "topics purge",
    .operands = "TOPIC",
    .least_words = 1,
    .most_words = 1,
    .summary = "Drop the events that no trigger has claimed",
    .details =
        "Events that are queued for a trigger stay. Deleting the trigger makes dead letters\n"
        "of those.",
    .example = "kaon topics purge orders",
    .flags = {session_flags},
    .run = purge_topic,
};
