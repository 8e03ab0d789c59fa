#include "executor/history.h"

#include "base/clock.h"
#include "executor/figures.h"

enum { KEPT_EVENTS = 16 };

/* Events are kept as JSON text, which takes a tenth of the memory of the tree. */
struct ring {
    char *events[KEPT_EVENTS];
    size_t count; /* ever added */
};

struct history {
    struct ring decisions, starts, failures;
    int64_t last_to;
    int last_kind;
};

static struct history *history_of(struct function *function)
{
    if (!function->history)
        function->history = xcalloc(1, sizeof *function->history);
    return function->history;
}

/* Takes event. */
static void ring_add(struct ring *ring, json_t *event)
{
    json_object_set_new(event, "time", json_string(timestamp_of(clock_wall_ms()).text));
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, event);
    json_decref(event);
    replace_string(&ring->events[ring->count++ % KEPT_EVENTS], buffer_string(&text));
}

static json_t *ring_to_json(const struct ring *ring)
{
    json_t *events = json_array();
    for (size_t i = ring->count - MIN(ring->count, (size_t)KEPT_EVENTS); i < ring->count; i++)
        json_array_append_new(events, json_loads(ring->events[i % KEPT_EVENTS], 0, NULL));
    return events;
}

void history_add_decision(const struct workload *workload, int64_t from, int64_t to, int kind,
                          const char *reason)
{
    struct history *history = history_of(workload->function);
    if (history->last_to == to && history->last_kind == kind && from == to)
        return;
    history->last_to = to;
    history->last_kind = kind;
    ring_add(&history->decisions,
             json_pack("{sI sI sI ss}", "revision", (json_int_t)workload->revision.number, "from",
                       (json_int_t)from, "to", (json_int_t)to, "reason", reason));
}

static json_t *phase(const char *name, int64_t us)
{
    return json_pack("{ss sI}", "name", name, "us", (json_int_t)us);
}

void history_add_start(const struct workload *workload, const char *kind, bool is_template,
                       int64_t wanted_at_us, const struct container_phases *phases)
{
    int64_t total = clock_now_us() - wanted_at_us;
    int64_t waited = total;
    figures_count_start(workload->function, kind, total);

    json_t *list = json_array();
    for (size_t i = 0; i < phases->count; i++) {
        json_array_append_new(list, phase(phases->items[i].name, phases->items[i].us));
        waited -= phases->items[i].us;
    }
    json_array_insert_new(list, 0, phase("wait", MAX(waited, 0)));

    ring_add(&history_of(workload->function)->starts,
             json_pack("{ss sb sI sI so}", "kind", kind, "template", is_template, "revision",
                       (json_int_t)workload->revision.number, "totalUs", (json_int_t)total,
                       "phases", list));
}

void history_log(const struct workload *workload, const char *instance, const char *request,
                 const char *message)
{
    struct log_entry entry = {
        .function_uid = workload->function->uid,
        .revision = workload->revision.number,
        .time_ms = clock_wall_ms(),
        .instance = instance,
        .stream = "platform",
        .request = slice_of(request ? request : ""),
    };
    for (struct slice rest = slice_of(message); rest.length;) {
        entry.text = slice_split(&rest, '\n');
        log_shipper_add(workload->executor->logs, &entry);
    }
}

void history_add_failure(const struct workload *workload, const char *instance, const char *message)
{
    history_log(workload, instance, NULL, message);
    ring_add(&history_of(workload->function)->failures,
             json_pack("{so}", "message", json_text(slice_of(message))));
}

void history_describe(const struct function *function, json_t *activity)
{
    static const struct history nothing;
    const struct history *history = function->history ? function->history : &nothing;
    json_object_set_new(activity, "decisions", ring_to_json(&history->decisions));
    json_object_set_new(activity, "starts", ring_to_json(&history->starts));
    json_object_set_new(activity, "failures", ring_to_json(&history->failures));
}

void history_free(struct history *history)
{
    for (size_t i = 0; history && i < KEPT_EVENTS; i++) {
        free(history->decisions.events[i]);
        free(history->starts.events[i]);
        free(history->failures.events[i]);
    }
    free(history);
}
