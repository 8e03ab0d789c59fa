/* Status is gathered as one JSON report, which is then printed as it is or for people. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/absence.h"
#include "cli/activity.h"
#include "cli/canary.h"
#include "cli/diagnosis.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/revisions.h"
#include "cli/routes.h"
#include "cli/runtimes.h"
#include "cli/table.h"
#include "cli/trigger_report.h"
#include "cli/trigger_types.h"
#include "cli/triggers.h"
#include "model/revision.h"
#include "model/scale.h"

#define TRIGGER_PREFIX "trigger/"

static void situation_release(struct situation *situation)
{
    json_decref(situation->functions);
    json_decref(situation->secrets);
    json_decref(situation->configs);
    json_decref(situation->runtimes);
    json_decref(situation->triggers);
    json_decref(situation->callers);
    json_decref(situation->node);
    json_decref(situation->types);
    json_decref(situation->members);
}

static int fetch_by_name(struct session *session, enum kind_id kind, json_t **ret,
                         struct error *err)
{
    AUTO_JSON json_t *objects = NULL;
    int r = session_list_kind(session, kind, &objects, err);
    if (r < 0)
        return r;
    *ret = json_object();
    size_t i;
    json_t *object;
    json_array_foreach(objects, i, object)
        json_object_set(*ret, reference_of(object).name, object);
    return 0;
}

/* function is the only one of interest, or NULL. */
static int fetch_situation(struct session *session, const json_t *function,
                           struct situation *situation, struct error *err)
{
    int r = 0;
    if (function)
        situation->functions = json_pack("{sO}", reference_of(function).name, function);
    else
        r = fetch_by_name(session, KIND_FUNCTION, &situation->functions, err);
    if (r == 0)
        r = fetch_by_name(session, KIND_SECRET, &situation->secrets, err);
    if (r == 0)
        r = fetch_by_name(session, KIND_CONFIG, &situation->configs, err);
    if (r == 0)
        r = runtimes_fetch(session, session->namespace, &situation->runtimes, err);
    if (r == 0)
        r = session_list_kind(session, KIND_TRIGGER, &situation->triggers, err);
    if (r == 0 && situation->in_cluster)
        r = fetch_by_name(session, KIND_TRIGGER_TYPE, &situation->types, err);
    situation->callers = triggers_by_function(situation->triggers, situation->functions);
    return r;
}

static void fetch_node(struct session *session, struct situation *situation, json_t *problems)
{
    struct error err;
    struct client_request request = {.path = "/v1/node"};
    if (session_call(session, &request, NULL, &situation->node, &err) < 0)
        diagnose_silent_executor(situation, err.message, problems);
    json_array_extend(problems, json_at(situation->node, "problems"));
}

/* What only a cluster's leading controller knows. */
static void ask_leader(struct session *session, struct situation *situation, json_t *problems)
{
    struct error err;
    AUTO_JSON json_t *members = NULL;
    if (session_call(session, &(struct client_request){.path = "/v1/members"}, NULL, &members,
                     &err) < 0) {
        diagnose_queue(err.message, problems);
        situation->has_outage = true;
        return;
    }
    if (json_bool_at(members, "complete", false))
        situation->members = json_incref(json_at(members, "items"));

    AUTO_FREE char *path = session_path(session, "dead-letters", NULL, "?limit=1");
    if (session_call(session, &(struct client_request){.path = path}, NULL, NULL, &err) < 0) {
        diagnose_queue(err.message, problems);
        situation->has_outage = true;
    }
}

static int64_t count_dead_letters(struct session *session, const struct situation *situation,
                                  struct dead_letter_filter filter)
{
    return situation->has_outage ? 0 : dead_letters_count(session, filter);
}

static json_t *summarize(struct session *session, const struct situation *situation,
                         const json_t *function)
{
    const char *name = reference_of(function).name;
    json_t *routes = json_array(), *trigger;
    size_t i;
    json_array_foreach(json_object_get(situation->callers, name), i, trigger) {
        if (!trigger_is_route(trigger))
            continue;
        AUTO_FREE char *route = route_describe(trigger);
        AUTO_FREE char *url = route_url(session, trigger);
        json_array_append_new(routes, json_pack("{ss ss ss ss}", "trigger",
                                                reference_of(trigger).name, "route", route, "url",
                                                url, "state", trigger_state(trigger)));
    }
    const json_t *load = situation_load(situation, function);
    AUTO_JSON json_t *awaited = revision_awaited(session, function);
    return json_pack("{ss sO* sO* ss sO* sO* sI sI sI so}", "name", name, "canary",
                     json_at(function, "status.canary"), "runtime",
                     json_at(function, "spec.runtime"), "state", function_state(function, awaited),
                     "readyRevision", json_at(function, "status.readyRevision"), "latestRevision",
                     json_at(function, "status.latestRevision"), "instances",
                     (json_int_t)json_int_at(load, "instances", 0), "active",
                     (json_int_t)json_int_at(load, "active", 0), "waiting",
                     (json_int_t)json_int_at(load, "waiting", 0), "routes", routes);
}

/* Adds "triggers" and "deadLetters" to report, and to problems what is wrong with them. function
 * is the only one of interest, or NULL. */
static void add_triggers(struct session *session, const struct situation *situation,
                         const char *function, json_t *report, json_t *problems)
{
    struct dead_letter_filter all = {.function = function};
    int64_t dead = count_dead_letters(session, situation, all);
    json_t *triggers =
        function ? json_object_get(situation->callers, function) : situation->triggers;
    json_t *summaries = json_array(), *trigger;
    size_t i;
    json_array_foreach(triggers, i, trigger) {
        diagnose_trigger(situation, trigger, function, problems);
        if (trigger_is_route(trigger))
            continue;
        struct dead_letter_filter its = {reference_of(trigger).name, function};
        int64_t its_dead = dead ? dead_letters_count(session, its) : 0;
        json_array_append_new(summaries, trigger_summarize(trigger, function, its_dead));
    }
    diagnose_dead_letters(session->namespace, dead, all, problems);
    json_object_set_new(report, "triggers", summaries);
    json_object_set_new(report, "deadLetters", json_integer(dead));
}

static const char *pause_remark(const json_t *route)
{
    return text_equal(json_text_at(route, "state", ""), "paused") ? " (paused)" : "";
}

static void print_functions(const json_t *summaries)
{
    static const char *const headings[] = {"NAME",      "RUNTIME", "STATE",  "SERVING",
                                           "INSTANCES", "WAITING", "ROUTES", NULL};
    struct table table = {.headings = headings};
    size_t i, j;
    json_t *summary, *route;
    json_array_foreach(summaries, i, summary) {
        AUTO_BUFFER struct buffer routes = {0};
        json_array_foreach(json_at(summary, "routes"), j, route)
            buffer_printf(&routes, "%s%s%s", j ? ", " : "", json_text_at(route, "route", ""),
                          pause_remark(route));
        table_add_text(&table, summary, "name");
        table_add_text(&table, summary, "runtime");
        table_add_text(&table, summary, "state");
        table_add_count(&table, json_int_at(summary, "readyRevision", 0));
        table_add_number(&table, summary, "instances");
        table_add_number(&table, summary, "waiting");
        table_add(&table, "%s", buffer_string(&routes));
    }
    table_print(&table);
}

static void print_server(const json_t *report)
{
    const json_t *node = json_at(report, "node");
    print("Server:    kaon %s, serving on %s", json_text_at(report, "server.version", "?"),
          json_text_at(report, "server.listen", "?"));
    if (json_bool_at(report, "server.cluster", false))
        print("Cluster:   answered by %s; %s leads", json_text_at(report, "server.controller", "?"),
              json_text_at(report, "server.leader", "no controller"));
    if (json_at(node, "memory") && !json_at(node, "memory.budgetBytes"))
        print("Memory:    %s used", size_format(json_int_at(node, "memory.usedBytes", 0)).text);
    else if (json_at(node, "memory"))
        print("Isolation: %s (cgroups: %s)\nMemory:    %s used of %s",
              json_text_at(node, "isolation", "?"), json_text_at(node, "cgroups", "?"),
              size_format(json_int_at(node, "memory.usedBytes", 0)).text,
              size_format(json_int_at(node, "memory.budgetBytes", 0)).text);
}

static void print_overview(const struct session *session, const json_t *report)
{
    print_server(report);
    print("%s", "");
    if (json_array_size(json_at(report, "functions")))
        print_functions(json_at(report, "functions"));
    else
        print("There are no functions in namespace %s. \"kaon deploy\" adds one.",
              session->namespace);
    trigger_report_table(json_at(report, "triggers"));
    print_list("Problems", json_at(report, "problems"));
    print_list("Notices", json_at(report, "node.notices"));
}

static void look_into_build(struct session *session, const json_t *function, json_t *problems)
{
    AUTO_JSON json_t *latest = NULL;
    struct error ignored;
    if (outcome_of(function) == OUTCOME_LOADING)
        revision_fetch(session, function, json_int_at(function, "status.latestRevision", 0),
                       &latest, &ignored);
    diagnose_build(function, latest, problems);
}

static void report_all(struct session *session, const struct situation *situation, json_t *problems,
                       enum format format)
{
    json_t *summaries = json_array(), *value;
    const char *name;
    json_object_foreach(situation->functions, name, value) {
        json_array_append_new(summaries, summarize(session, situation, value));
        diagnose_function(situation, value, NULL, problems);
        look_into_build(session, value, problems);
    }

    AUTO_JSON json_t *report =
        json_pack("{sO sO* so sO}", "server", situation->server, "node", situation->node,
                  "functions", summaries, "problems", problems);
    add_triggers(session, situation, NULL, report, problems);
    if (format == FORMAT_TEXT)
        print_overview(session, report);
    else
        print_value(report, format);
}

static void print_routes(const json_t *report, struct reference reference)
{
    const json_t *routes = json_at(report, "routes");
    if (json_array_size(routes) == 0) {
        print("Routes:   none, so only %s\"kaon call %s%s\" and the API reach it",
              json_array_size(json_at(report, "triggers")) ? "its triggers, " : "", reference.name,
              namespace_flag(reference.namespace).text);
        return;
    }
    size_t i;
    json_t *route;
    json_array_foreach(routes, i, route)
        print("%-9s %s (trigger %s: %s)%s", i ? "" : "Routes:", json_text_at(route, "url", ""),
              json_text_at(route, "trigger", ""), json_text_at(route, "route", ""),
              pause_remark(route));
}

static void print_build(const json_t *build, struct reference reference)
{
    if (!build)
        return;
    AUTO_FREE char *steps = join(json_at(build, "steps"), ", ");
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s (%s)", json_text_at(build, "phase", "?"), steps);

    int64_t started, finished = clock_wall_ms();
    bool over = timestamp_parse(json_text_at(build, "finishedAt", ""), &finished) == 0;
    if (timestamp_parse(json_text_at(build, "startedAt", ""), &started) == 0)
        buffer_printf(&text, " %s %s", over ? "after" : "for",
                      duration_format(MAX(finished - started, 0)).text);
    if (json_bool_at(build, "dependencies.cached", false))
        buffer_printf(&text, ", with cached dependencies");
    print("Build:    %s; see \"kaon logs %s --build%s\"", buffer_string(&text), reference.name,
          namespace_flag(reference.namespace).text);
}

static void print_details(const json_t *function, const json_t *report, const json_t *node)
{
    const char *name = reference_of(function).name;
    struct revision settings = revision_read(function);
    struct scale scale = scale_read(function);
    intmax_t serving = json_int_at(report, "readyRevision", 0);
    const json_t *activity = json_at(report, "activity");

    print("Function: %s (%s%s%s)", name, settings.runtime, *settings.handler ? ", " : "",
          settings.handler);
    AUTO_FREE char *latest =
        xasprintf(" (revision %jd)", (intmax_t)json_int_at(report, "latestRevision", 0));
    print_state(json_text_at(report, "state", ""), latest);
    print_build(json_at(report, "build"), reference_of(function));
    if (serving)
        print("Serving:  revision %jd", serving);
    canary_print(function, activity);
    print_routes(report, reference_of(function));
    print("Limits:   %s a call, %s of memory, %g CPU", duration_format(settings.timeout_ms).text,
          size_format(settings.memory).text, (double)settings.millicores / 1000);
    print("Scale:    %jd to %jd instance%s, by %s; idle ones go after %s", (intmax_t)scale.min,
          (intmax_t)scale.max, scale.max == 1 ? "" : "s", scale_metric_names[scale.metric],
          duration_format(scale.idle_ms).text);
    if (activity)
        print("Now:      instances %zu, calls running %jd, calls waiting %jd%s",
              json_array_size(json_at(activity, "instances")),
              (intmax_t)json_int_at(activity, "active", 0),
              (intmax_t)json_int_at(activity, "waiting", 0),
              json_bool_at(activity, "replacing", false) ? "; taking in new secrets or configs"
                                                         : "");

    trigger_report_list(json_at(report, "triggers"));
    print_list("Problems", json_at(report, "problems"));
    print_list("Notes", json_at(activity, "notes"));
    print_list("Notices", json_at(node, "notices"));
    activity_print(activity);
}

static void report_function(struct session *session, const struct situation *situation,
                            const char *name, json_t *problems, enum format format)
{
    const json_t *function = json_object_get(situation->functions, name);
    AUTO_JSON json_t *activity = NULL;
    struct error ignored; /* The executor has not heard of it yet, or its absence is reported. */
    if (situation->node)
        session_get(session, reference_of(function), "/activity", &activity, &ignored);
    diagnose_function(situation, function, activity, problems);

    AUTO_JSON json_t *report = summarize(session, situation, function);
    add_triggers(session, situation, name, report, problems);
    json_object_set(report, "problems", problems);
    if (activity)
        json_object_set(report, "activity", activity);
    AUTO_JSON json_t *latest = NULL;
    revision_fetch(session, function, json_int_at(report, "latestRevision", 0), &latest, &ignored);
    diagnose_build(function, latest, problems);
    if (json_at(latest, "status.build"))
        json_object_set(report, "build", json_at(latest, "status.build"));
    if (format == FORMAT_TEXT)
        print_details(function, report, situation->node);
    else
        print_value(report, format);
}

static void report_trigger(struct session *session, const struct situation *situation,
                           const json_t *trigger, json_t *problems, enum format format)
{
    struct dead_letter_filter filter = {.trigger = reference_of(trigger).name};
    int64_t dead = count_dead_letters(session, situation, filter);
    diagnose_trigger(situation, trigger, NULL, problems);
    diagnose_dead_letters(session->namespace, dead, filter, problems);

    AUTO_JSON json_t *report = trigger_summarize(trigger, NULL, dead);
    json_object_set(report, "problems", problems);
    if (trigger_is_route(trigger)) {
        AUTO_FREE char *url = route_url(session, trigger);
        json_object_set_new(report, "url", json_string(url));
    }
    if (format != FORMAT_TEXT) {
        print_value(report, format);
        return;
    }
    AUTO_JSON json_t *type = trigger_type_fetch(session, json_text_at(trigger, "spec.type", ""));
    trigger_report_details(report, trigger, type);
    print_list("Problems", problems);
}

static const char *subject_name(const char *word)
{
    return slice_starts_with(slice_of(word), SLICE(TRIGGER_PREFIX)) ? word + strlen(TRIGGER_PREFIX)
                                                                    : word;
}

/* word is NAME, for a function or else a trigger, or trigger/NAME. The caller owns *ret. */
static int find_subject(struct session *session, const char *word, json_t **ret, struct error *err)
{
    const char *name = subject_name(word);
    struct reference trigger = session_refer(session, KIND_TRIGGER, name);
    if (name != word)
        return absence_get(session, trigger, ret, err);

    struct reference function = session_refer(session, KIND_FUNCTION, name);
    int r = session_get(session, function, "", ret, err);
    if (r != -ENOENT)
        return r;
    struct error neither;
    if (session_get(session, trigger, "", ret, &neither) == 0)
        return 0;

    AUTO_FREE char *near_function = absence_nearest(session, function);
    AUTO_FREE char *near_trigger = near_function ? NULL : absence_nearest(session, trigger);
    if (!near_trigger)
        return absence_explain(session, function, r, err);
    error_suggest(err, near_trigger);
    return r;
}

/* word names the function or trigger of interest, or is NULL. */
static int report_on(struct session *session, struct situation *situation, const char *word,
                     enum format format, struct error *err)
{
    AUTO_JSON json_t *subject = NULL;
    int r = word ? find_subject(session, word, &subject, err) : 0;
    bool of_function = reference_of(subject).kind == &kinds[KIND_FUNCTION];
    if (r == 0)
        r = fetch_situation(session, of_function ? subject : NULL, situation, err);
    if (r != 0)
        return r;

    AUTO_JSON json_t *problems = json_array();
    if (situation->in_cluster)
        ask_leader(session, situation, problems);
    fetch_node(session, situation, problems);
    if (!subject)
        report_all(session, situation, problems, format);
    else if (of_function)
        report_function(session, situation, word, problems, format);
    else
        report_trigger(session, situation, subject, problems, format);
    return 0;
}

/* Without the store, only the executor has anything to tell. */
static void report_outage(struct session *session, struct situation *situation, const char *cause,
                          enum format format)
{
    AUTO_JSON json_t *problems = json_array();
    situation->has_outage = true;
    diagnose_store(cause, problems);
    fetch_node(session, situation, problems);
    AUTO_JSON json_t *known = json_pack("{sO sO* sO}", "server", situation->server, "node",
                                        situation->node, "problems", problems);
    if (format != FORMAT_TEXT) {
        print_value(known, format);
        return;
    }
    print_server(known);
    print_list("Problems", problems);
}

static int show_status(const struct arguments *arguments, struct error *err)
{
    const char *word = arguments_word(arguments, 0);
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    CLEANUP(situation_release) struct situation situation = {0};
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = session_open(arguments, &session, err);
    if (r == 0 && word && name_check(subject_name(word), err) < 0)
        r = WRONG_USAGE;
    if (r == 0)
        r = session_server(session, &situation.server, err);
    if (r != 0)
        return r;

    situation.in_cluster = json_bool_at(situation.server, "cluster", false);
    const char *trouble = json_text_at(situation.server, "storeTrouble", NULL);
    r = trouble ? -EAGAIN : report_on(session, &situation, word, format, err);
    if (r == -EAGAIN && situation.in_cluster)
        report_outage(session, &situation, trouble ?: err->message, format);
    if (!situation.has_outage)
        return r;
    *err = (struct error){0}; /* It has been printed. */
    return -EAGAIN;
}

const struct command status_command = {
    .name = "status",
    .operands = "[FUNCTION|TRIGGER]",
    .most_words = 1,
    .summary = "Say how things stand, and why something is not working",
    .details = "With a function's name, also shows its instances, recent scaling decisions with\n"
               "their reasons, and recent starts with where the time went. For a trigger that\n"
               "has the name of a function, write trigger/NAME.",
    .example = "kaon status hello",
    .flags = {format_flags, session_flags},
    .run = show_status,
};
