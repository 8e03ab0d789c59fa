#include "cli/trigger_report.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/activity.h"
#include "cli/dead_letters.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/trigger_preview.h"
#include "cli/triggers.h"
#include "model/trigger.h"

enum { LONGEST_ERROR = 60 };

/* The status of a fast schedule lags behind it. */
static const char *next_run(const json_t *trigger)
{
    size_t i;
    json_t *run;
    json_array_foreach(json_at(trigger, "status.nextRuns"), i, run) {
        int64_t time;
        if (timestamp_parse(json_text_at(run, "", ""), &time) == 0 && time > clock_wall_ms())
            return json_bool_at(trigger, "spec.paused", false) ? NULL : json_string_value(run);
    }
    return NULL;
}

json_t *trigger_summarize(const json_t *trigger, const char *function, int64_t dead_letters)
{
    const json_t *status = json_at(trigger, "status"), *error = json_at(status, "lastError");
    const json_t *own = function ? json_object_get(json_at(status, "functions"), function) : NULL;
    if (function && !text_equal(json_text_at(error, "function", function), function))
        error = NULL;

    AUTO_FREE char *source = trigger_describe_source(trigger);
    AUTO_FREE char *targets = trigger_describe_targets(trigger);
    return json_pack("{ss sO* ss ss ss sO* sO* sO* sO* ss* sI sO*}", "name",
                     reference_of(trigger).name, "type", json_at(trigger, "spec.type"), "source",
                     source, "targets", targets, "state", trigger_state(trigger), "connection",
                     json_at(status, "connection"), "lag", json_at(own ?: status, "lag"),
                     "functions", function ? NULL : json_at(status, "functions"), "lastError",
                     error, "nextRun", next_run(trigger), "deadLetters", (json_int_t)dead_letters,
                     "ingress", json_at(status, "ingress"));
}

/* "2m ago, from bill: ...", or empty. The caller frees it. */
static char *describe_error(const json_t *summary)
{
    const json_t *error = json_at(summary, "lastError");
    const char *function = json_text_at(error, "function", "");
    if (!error)
        return xstrdup("");
    return xasprintf("%s ago%s%s: %s", age_of(json_text_at(error, "time", "")).text,
                     *function ? ", from " : "", function, json_text_at(error, "message", ""));
}

static void add_row(struct table *table, const json_t *summary)
{
    int64_t dead = json_int_at(summary, "deadLetters", 0);
    AUTO_FREE char *run = run_describe(json_text_at(summary, "nextRun", ""));
    AUTO_FREE char *error = describe_error(summary);
    char start[LONGEST_ERROR];
    text_copy(start, sizeof start, error);

    table_add_text(table, summary, "name");
    table_add_text(table, summary, "type");
    table_add_text(table, summary, "targets");
    table_add_text(table, summary, "state");
    table_add_number(table, summary, "lag");
    table_add(table, "%jd%s", (intmax_t)dead, dead < DEAD_LETTERS_MOST_COUNTED ? "" : "+");
    table_add(table, "%s", run);
    table_add(table, "%s%s", start, text_equal(start, error) ? "" : "...");
}

void trigger_report_table(const json_t *summaries)
{
    static const char *const headings[] = {"TRIGGER", "TYPE",     "TARGETS",    "STATE", "LAG",
                                           "DEAD",    "NEXT RUN", "LAST ERROR", NULL};
    if (json_array_size(summaries) == 0)
        return;
    struct table table = {.headings = headings};
    for (size_t i = 0; i < json_array_size(summaries); i++)
        add_row(&table, json_array_get(summaries, i));
    print("%s", "");
    table_print(&table);
}

static struct phrase describe_lag(const json_t *progress)
{
    int64_t lag = json_int_at(progress, "lag", 0);
    return lag ? counted(lag, "event") : (struct phrase){"no events"};
}

static json_t *describe_briefly(const json_t *summary)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *run = run_describe(json_text_at(summary, "nextRun", ""));
    AUTO_FREE char *error = describe_error(summary);
    int64_t dead = json_int_at(summary, "deadLetters", 0);

    buffer_printf(&text, "%s (%s: %s)\n%s, %s waiting", json_text_at(summary, "name", ""),
                  json_text_at(summary, "type", ""), json_text_at(summary, "source", ""),
                  json_text_at(summary, "state", ""), describe_lag(summary).text);
    if (dead)
        buffer_printf(&text, ", %s", dead_letters_counted(dead).text);
    if (*run)
        buffer_printf(&text, "; next run %s", run);
    if (*error)
        buffer_printf(&text, "\nlast error %s", error);
    return json_text(buffer_slice(&text));
}

void trigger_report_list(const json_t *summaries)
{
    AUTO_JSON json_t *texts = json_array();
    for (size_t i = 0; i < json_array_size(summaries); i++)
        json_array_append_new(texts, describe_briefly(json_array_get(summaries, i)));
    print_list("Triggers", texts);
}

static void print_policy(const json_t *trigger, const json_t *type)
{
    struct delivery_policy policy = trigger_policy(trigger, type);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "at %s once, up to %s at a time", policy.at_most_once ? "most" : "least",
                  counted(policy.concurrency, "call").text);
    if (policy.retries)
        buffer_printf(&text, "; up to %s, the second after about %s",
                      counted(policy.retries + 1, "attempt").text,
                      duration_format(policy.backoff_ms).text);
    else
        buffer_printf(&text, "; no retries");
    if (policy.batch_size)
        buffer_printf(&text, "\nin batches of up to %jd, filled for %s",
                      (intmax_t)policy.batch_size, duration_format(policy.batch_wait_ms).text);
    if (policy.reply_topic)
        buffer_printf(&text, "\nanswers go to the topic %s", policy.reply_topic);
    if (policy.dead_letter_topic)
        buffer_printf(&text, "\nwhat fails goes to the topic %s", policy.dead_letter_topic);
    print_labelled("Delivery", buffer_string(&text));
}

static void print_lag(const json_t *summary)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s waiting", describe_lag(summary).text);
    json_t *functions = json_at(summary, "functions"), *progress;
    const char *name;
    json_object_foreach(json_object_size(functions) > 1 ? functions : NULL, name, progress)
        buffer_printf(&text, "\n%s for %s", describe_lag(progress).text, name);
    print_labelled("Lag", buffer_string(&text));
}

static void print_ingress(const json_t *ingress)
{
    const char *address = json_text_at(ingress, "address", NULL);
    if (!ingress || json_at(ingress, "error"))
        return;
    AUTO_FREE char *text = xasprintf("%s, %s%s", json_text_at(ingress, "name", ""),
                                     address ? "at " : "with no address yet", address ?: "");
    print_labelled("Ingress", text);
}

void trigger_report_details(const json_t *summary, const json_t *trigger, const json_t *type)
{
    const char *state = json_text_at(summary, "state", "");
    const char *message = json_text_at(summary, "connection.message", "");
    bool explained = *message && text_equal(state, json_text_at(summary, "connection.state", ""));
    AUTO_FREE char *run = run_describe(json_text_at(summary, "nextRun", ""));
    AUTO_FREE char *error = describe_error(summary);

    print("Trigger:  %s (%s)", reference_of(trigger).name, json_text_at(summary, "type", ""));
    print_labelled("Source", json_text_at(summary, "source", ""));
    print_labelled("Targets", json_text_at(summary, "targets", ""));
    AUTO_FREE char *reason = xasprintf(": %s", message);
    print_state(state, explained ? reason : "");
    print_labelled("URL", json_text_at(summary, "url", ""));
    print_ingress(json_at(summary, "ingress"));
    if (trigger_is_route(trigger))
        return;
    print_labelled("Secret", json_text_at(trigger, "spec.secret", ""));
    print_policy(trigger, type);
    print_lag(summary);
    print_labelled("Next run", run);
    print_labelled("Error", error);
}
