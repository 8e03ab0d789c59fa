#include "trace/tracer.h"

#include <limits.h>

#include "model/scalar.h"
#include "model/tracing.h"
#include "trace/exporter.h"

static struct {
    struct exporter *exporter; /* NULL while tracing is off */
    int64_t ratio;
    bool trusts_public_callers;
} tracer;

static json_t *describe_process(const json_t *settings, const char *role, const char *member)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    AUTO_FREE char *service = xasprintf("kaon-%s", role);
    AUTO_FREE char *instance = xasprintf("%s/%s", host, member);
    json_t *resource = json_pack("{ss ss so so}", "service.name", service, "service.version",
                                 KAON_VERSION, "service.instance.id", json_text(slice_of(instance)),
                                 "host.name", json_text(slice_of(host)));
    json_object_update(resource, json_at(settings, "attributes"));
    return resource;
}

int tracer_start(const json_t *settings, const char *role, const char *member, struct error *err)
{
    static const struct schema schema = {.type = SCHEMA_RECORD, .fields = tracing_fields};
    if (!settings)
        return 0;

    AUTO_JSON json_t *tidy = NULL;
    struct fault fault;
    if (schema_check(&schema, settings, &tidy, &fault) < 0)
        return error_say(err, -EINVAL, "tracing: %s", fault.error.message);

    AUTO_JSON json_t *resource = describe_process(tidy, role, member);
    struct collector *collector;
    int r = collector_new(tidy, resource, &collector, err);
    if (r < 0)
        return r;
    tracer.exporter = exporter_new(collector);
    tracer.ratio = scalar_amount_at(tidy, "sampleRatio", tracing_parse_ratio, TRACING_RATIO_UNIT);
    tracer.trusts_public_callers = json_bool_at(tidy, "trustPublicCallers", false);
    return 0;
}

bool tracer_is_on(void)
{
    return tracer.exporter != NULL;
}

bool tracer_trusts_public_callers(void)
{
    return tracer.trusts_public_callers;
}

bool tracer_samples(void)
{
    return trace_context_draw(tracer.ratio, TRACING_RATIO_UNIT);
}

bool tracer_read_event(const struct event *event, struct trace_context *ret)
{
    return trace_context_parse(event_header(event, SLICE(TRACE_PARENT_HEADER)), ret) ||
           trace_context_parse(event_header(event, SLICE("ce-" TRACE_PARENT_HEADER)), ret);
}

void tracer_submit(struct slice span)
{
    exporter_add(tracer.exporter, span);
}

void tracer_finish(void)
{
    if (tracer.exporter)
        exporter_finish(tracer.exporter);
}
