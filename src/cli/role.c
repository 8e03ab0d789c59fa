/* `kaon role NAME` is how the supervisor starts each of its children, and the chart each pod. */
#include "base/log_format.h"
#include "builder/builder.h"
#include "cli/command.h"
#include "cli/role_in_pod.h"
#include "controller/controller.h"
#include "executor/executor.h"
#include "ingress/ingress.h"
#include "metrics/registry.h"
#include "router/router.h"
#include "supervisor/supervisor.h"
#include "trace/tracer.h"

static const struct role_entry {
    const char *name;
    int (*start)(const struct role *role, struct error *err);
} roles[] = {
    {"controller", controller_start}, {"router", router_start},
    {"executor", executor_start},     {"builder", builder_start},
    {"ingress", ingress_start},       {"trigger", supervisor_run_trigger},
};

/* Several of one role are told apart by a suffix: "router-1". */
static const struct role_entry *find_role(const char *name)
{
    struct slice stem = {name, strcspn(name, "-")};
    for (const struct role_entry *entry = roles; entry < roles + ARRAY_LEN(roles); entry++)
        if (slice_equal(stem, slice_of(entry->name)))
            return entry;
    return NULL;
}

static int run_role(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0];
    const struct role_entry *entry = find_role(name);
    if (!entry)
        return usage_error(err, "unknown role \"%s\"", name);

    static struct role role;
    int r = arguments_has(arguments, "cluster") ? role_enter_pod(entry->name, arguments, &role, err)
                                                : supervisor_enter_role(name, &role, err);
    log_use_json(role.settings.json_log);
    metrics_identify(entry->name, role.name);
    if (r == 0)
        r = tracer_start(role.settings.tracing, entry->name, role.name, err);
    if (r == 0)
        r = entry->start(&role, err);
    if (r < 0)
        return error_wrap(err, r, "%s", name);
    uv_run(role.loop, UV_RUN_DEFAULT);
    return 0;
}

const struct command role_command = {
    .name = "role",
    .operands = "NAME",
    .least_words = 1,
    .most_words = 1,
    .details = "The server starts its own processes this way, and the Helm chart its pods.",
    .flags = {role_in_pod_flags},
    .run = run_role,
};
