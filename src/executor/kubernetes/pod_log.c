#include "executor/kubernetes/pod_log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "executor/kubernetes/control.h"

enum { RETRY_MS = 1000, LONGEST_SILENCE_MS = 300000, LONGEST_LINE = 16 * KIB };

/* Each line begins with its time, to the nanosecond and at a fixed width. */
struct mark {
    char text[40];
};

struct pod_log {
    struct pod *pod;
    char *function_uid, *instance;
    int64_t revision;

    struct client_call *call;
    struct timer *retry;
    char *trouble;

    struct buffer line;
    struct mark mark;    /* of the last line shipped, or empty */
    bool is_catching_up; /* Kubernetes resumes at a whole second */
};

/* Ships the line, or the start of one that is too long; then only its time is left. */
static void ship(struct pod_log *log)
{
    struct slice text = buffer_slice(&log->line);
    struct slice time = slice_split(&text, ' ');
    struct mark mark;
    snprintf(mark.text, sizeof mark.text, "%.*s", SLICE_ARGS(time));
    struct log_entry entry = {log->function_uid, log->revision, .instance = log->instance,
                              .stream = "stdout", .text = text};
    if (text.length && text.data[text.length - 1] == '\r')
        entry.text.length--;
    if (timestamp_parse(mark.text, &entry.time_ms) < 0) {
        log->line.length = 0; /* A complaint of the kubelet's. */
        return;
    }

    log->line.length -= text.length;
    log->is_catching_up &= strcmp(mark.text, log->mark.text) <= 0;
    if (log->is_catching_up)
        return;
    log_shipper_add(log->pod->driver->setup.logs, &entry);
    log->mark = mark;
}

static int on_data(struct slice bytes, void *arg)
{
    struct pod_log *log = arg;
    const struct driver *driver = log->pod->driver;
    replace_string(&log->trouble, NULL);
    /* What we cannot take now stays with the kubelet. */
    if (driver->has_let_go || log_shipper_is_full(driver->setup.logs))
        return -EAGAIN;

    while (bytes.length) {
        size_t room = MIN(bytes.length, LONGEST_LINE - log->line.length);
        const char *end = memchr(bytes.data, '\n', room);
        size_t length = end ? (size_t)(end - bytes.data) : room;
        buffer_append(&log->line, (struct slice){bytes.data, length});
        bytes = slice_skip(bytes, end ? length + 1 : length);
        if (end || log->line.length == LONGEST_LINE)
            ship(log);
        if (end)
            log->line.length = 0;
    }
    control_send(log->pod->control, json_pack("{ss ss}", "type", "mark", "mark", log->mark.text));
    return 0;
}

static void on_end(const struct client_reply *reply, void *arg)
{
    struct pod_log *log = arg;
    log->call = NULL;
    if (reply->status == 403 || reply->status >= 500) {
        free(log->trouble);
        log->trouble = kubernetes_explain(reply, "show an image's output", log->pod->name);
    }
    if (reply->result == 0 && log->line.length)
        ship(log);
    timer_start(log->retry, RETRY_MS);
}

static void follow(void *arg)
{
    struct pod_log *log = arg;
    const struct driver *driver = log->pod->driver;
    if (driver->has_let_go)
        return;
    log->line.length = 0;
    log->is_catching_up = true;

    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/pods/%s/log?container=%s&follow=true&timestamps=true",
                  driver->core_path, log->pod->name,
                  log->pod->has_sidecar ? KUBE_CONTAINER_SIDECAR : KUBE_CONTAINER_FUNCTION);
    client_add_parameter(&path, "sinceTime", log->mark.text);
    struct client_request request = {
        .path = buffer_string(&path),
        .timeout_ms = LONGEST_SILENCE_MS,
        .standing = true,
        .on_data = on_data,
    };
    log->call = kube_send(driver->kube, &request, on_end, log);
}

struct pod_log *pod_log_new(struct pod *pod, const char *mark)
{
    struct pod_log *log = xmalloc(sizeof *log);
    *log = (struct pod_log){
        .pod = pod,
        .function_uid = xstrdup(pod->tenant->function_uid),
        .instance = tenant_instance_id(pod->tenant, 0),
        .revision = pod->tenant->revision,
        .retry = timer_new(pod->driver->loop, follow, log),
    };
    text_copy(log->mark.text, sizeof log->mark.text, mark ? mark : "");
    follow(log);
    return log;
}

const char *pod_log_trouble(const struct pod_log *log)
{
    return log ? log->trouble : NULL;
}

void pod_log_free(struct pod_log *log)
{
    if (!log)
        return;
    client_cancel(log->call);
    timer_free(log->retry);
    buffer_release(&log->line);
    free(log->trouble);
    free(log->instance);
    free(log->function_uid);
    free(log);
}
