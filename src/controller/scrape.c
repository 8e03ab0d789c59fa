#include "controller/scrape.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "controller/figures.h"
#include "controller/members.h"
#include "metrics/exposition.h"
#include "metrics/registry.h"

#define PATIENCE_MS (5 * SECOND_MS) /* half of Prometheus's usual timeout */

struct scrapes {
    struct map reporters; /* by process: struct list, since an upgrade has two of one name */
    struct list gathering;
    int64_t last_ticket;
    /* Counted apart, so that a namespace's token cannot keep Prometheus out. */
    size_t of_all, of_namespaces;
};

struct scrape {
    struct reply reply;
    struct list_node node;
    enum metrics_format format;
    char *namespace; /* NULL for all */
    int64_t ticket;
    struct timer *deadline;

    struct map awaited; /* by process: the reporter that was asked */
    bool awaits_queue;
    struct list reports;
    bool is_complete;
};

static struct scrapes *scrapes_of(struct controller *controller)
{
    if (!controller->scrapes) {
        controller->scrapes = xcalloc(1, sizeof *controller->scrapes);
        /* A late answer to the controller before this one must fit no ticket. */
        controller->scrapes->last_ticket = clock_wall_ms() * 1000;
    }
    return controller->scrapes;
}

static size_t *under_way(struct scrapes *scrapes, const char *namespace)
{
    return namespace ? &scrapes->of_namespaces : &scrapes->of_all;
}

static struct scrape *find_scrape(struct controller *controller, int64_t ticket)
{
    LIST_FOR_EACH(scrape, &scrapes_of(controller)->gathering, struct scrape, node)
        if (scrape->ticket == ticket)
            return scrape;
    return NULL;
}

/* Answering */

static struct metrics_report *add_report(struct scrape *scrape, const char *process)
{
    struct metrics_report *report = metrics_report_new(process, scrape->namespace);
    list_append(&scrape->reports, &report->node);
    return report;
}

static void add_absence(struct scrape *scrape, const char *process, const char *role)
{
    metrics_put(add_report(scrape, process), METRIC_UP, LABELS(role), 0);
    scrape->is_complete = false;
}

static void answer(void *arg)
{
    struct scrape *scrape = arg;
    struct controller *controller = scrape->reply.controller;
    MAP_FOR_EACH(entry, &scrape->awaited)
        add_absence(scrape, entry->key, ((struct reporter *)entry->value)->role);
    list_prepend(&scrape->reports, &metrics_collect(scrape->namespace)->node);
    if (!controller->role->in_cluster && !scrape->namespace)
        metrics_put_process(add_report(scrape, "supervisor"), "supervisor", getppid());

    exposition_send(scrape->reply.request, scrape->format, &scrape->reports, scrape->is_complete,
                    under_way(controller->scrapes, scrape->namespace));
    reply_detach(&scrape->reply);
}

static void answer_if_whole(struct scrape *scrape)
{
    if (!scrape->awaits_queue && map_size(&scrape->awaited) == 0)
        timer_start(scrape->deadline, 0);
}

static void on_queue_surveyed(struct controller *controller, int64_t ticket)
{
    struct scrape *scrape = find_scrape(controller, ticket);
    if (scrape) {
        scrape->awaits_queue = false;
        answer_if_whole(scrape);
    }
}

void scrape_receive(const struct call *call)
{
    int64_t ticket = 0;
    if (!call_number(call, "ticket", &ticket))
        return;
    struct scrape *scrape = find_scrape(call->controller, ticket);
    if (scrape && map_remove(&scrape->awaited, slice_of(call->name))) {
        metrics_report_unpack(add_report(scrape, call->name), call->body);
        answer_if_whole(scrape);
    }
    call_answer_empty(call->request);
}

/* Asking */

/* The newest of a name is the one that lasts. */
static struct reporter *find_reporter(const struct list *namesakes)
{
    struct reporter *newest = namesakes ? LIST_ITEM(namesakes->last, struct reporter, node) : NULL;
    return newest && newest->watch->begun && newest->watch->request ? newest : NULL;
}

static void ask(struct scrape *scrape, struct reporter *reporter)
{
    if (http_response_is_congested(reporter->watch->request)) {
        add_absence(scrape, reporter->process, reporter->role);
        return;
    }
    AUTO_JSON json_t *order = json_pack("{ss sI ss*}", "type", "REPORT", "ticket",
                                        (json_int_t)scrape->ticket, "namespace", scrape->namespace);
    AUTO_BUFFER struct buffer line = {0};
    json_append(&line, order);
    buffer_append_byte(&line, '\n');
    reply_write(reporter->watch, buffer_slice(&line));
    map_put(&scrape->awaited, slice_of(reporter->process), reporter);
}

static void expect(struct scrape *scrape, const char *process, const char *role)
{
    const struct scrapes *scrapes = scrape->reply.controller->scrapes;
    if (!find_reporter(map_get(&scrapes->reporters, slice_of(process))))
        add_absence(scrape, process, role);
}

/* One machine knows what should be running. In a cluster that is for Kubernetes to say. */
static void expect_own_roles(struct scrape *scrape)
{
    const struct controller *controller = scrape->reply.controller;
    expect(scrape, "executor", "executor");
    expect(scrape, "builder", "builder");
    for (int64_t i = 0; i < controller->role->settings.routers; i++) {
        AUTO_FREE char *process = xasprintf("router-%" PRId64, i);
        expect(scrape, process, "router");
    }
    MAP_FOR_EACH(entry, &controller->scrapes->reporters)
        if (slice_starts_with(slice_of(entry->key), SLICE(ROLE_TRIGGER)) &&
            !members_has_dismissed(controller->members, entry->key))
            expect(scrape, entry->key, entry->key);
}

static void ask_all(struct scrape *scrape)
{
    struct controller *controller = scrape->reply.controller;
    MAP_FOR_EACH(entry, &controller->scrapes->reporters) {
        struct reporter *reporter = find_reporter(entry->value);
        if (reporter && !members_has_dismissed(controller->members, entry->key))
            ask(scrape, reporter);
    }
    if (!controller->role->in_cluster)
        expect_own_roles(scrape);
    scrape->awaits_queue = figures_survey_queue(controller, on_queue_surveyed, scrape->ticket);
}

/* The reports come by themselves. */
static bool fetch_nothing(struct reply *reply)
{
    (void)reply;
    return false;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct scrape *scrape = CONTAINER_OF(reply, struct scrape, reply);
    --*under_way(reply->controller->scrapes, scrape->namespace);
    list_remove(&scrape->node);
    timer_free(scrape->deadline);
    map_release(&scrape->awaited);
    while (scrape->reports.first)
        metrics_report_free(LIST_FIRST(&scrape->reports, struct metrics_report, node));
    free(scrape->namespace);
}

static void start(const struct call *call, enum metrics_format format)
{
    static const struct reply_type type = {.fetch = fetch_nothing, .release = release};

    struct controller *controller = call->controller;
    if (!controller->role->settings.metrics) {
        http_respond_problem(call->request, 404, "the server's settings have \"metrics: false\"");
        return;
    }
    struct scrapes *scrapes = scrapes_of(controller);
    if (!exposition_admit(call->request, *under_way(scrapes, call->namespace)))
        return;
    ++*under_way(scrapes, call->namespace);

    struct scrape *scrape = xmalloc(sizeof *scrape);
    *scrape = (struct scrape){
        .format = format,
        .ticket = ++scrapes->last_ticket,
        .deadline = timer_new(controller->role->loop, answer, scrape),
        .is_complete = true,
    };
    replace_string(&scrape->namespace, call->namespace);
    list_append(&scrapes->gathering, &scrape->node);
    reply_start(&scrape->reply, &type, call);
    timer_start(scrape->deadline, PATIENCE_MS);
    ask_all(scrape);
    answer_if_whole(scrape);
}

void scrape_text(const struct call *call)
{
    start(call, METRICS_TEXT);
}

void scrape_json(const struct call *call)
{
    start(call, METRICS_JSON);
}

/* Reporters */

void reporter_join(struct reporter *reporter, struct reply *watch, const struct call *call)
{
    struct slice role = http_request_header(call->request, SLICE("kaon-reports"));
    AUTO_FREE char *process = http_request_parameter(call->request, "member");
    if (!role.length || !process)
        return;

    struct map *reporters = &scrapes_of(call->controller)->reporters;
    struct list *namesakes = map_get(reporters, slice_of(process));
    if (!namesakes) {
        namesakes = xcalloc(1, sizeof *namesakes);
        map_put(reporters, slice_of(process), namesakes);
    }
    *reporter = (struct reporter){
        .watch = watch,
        .process = take_ptr(&process),
        .role = xstrndup(role.data, role.length),
    };
    list_append(namesakes, &reporter->node);
}

void reporter_leave(struct reporter *reporter)
{
    struct list *namesakes = reporter->node.owner;
    if (!namesakes)
        return;
    struct controller *controller = reporter->watch->controller;
    struct slice process = slice_of(reporter->process);
    LIST_FOR_EACH(scrape, &controller->scrapes->gathering, struct scrape, node) {
        if (map_get(&scrape->awaited, process) != reporter)
            continue;
        map_remove(&scrape->awaited, process);
        if (!members_has_dismissed(controller->members, reporter->process))
            add_absence(scrape, reporter->process, reporter->role);
        answer_if_whole(scrape);
    }

    list_remove(&reporter->node);
    if (!namesakes->first && controller->role->in_cluster) /* A pod's name never comes back. */
        free(map_remove(&controller->scrapes->reporters, process));
    free(reporter->process);
    free(reporter->role);
}
