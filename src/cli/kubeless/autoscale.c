/* `kubeless autoscale`: a Function's horizontalPodAutoscaler. */
#include "base/text.h"
#include "cli/kubeless/commands.h"
#include "model/patch.h"

#define AUTOSCALER "spec.horizontalPodAutoscaler.spec"

static int read_metric(const struct arguments *arguments, json_t **ret, struct error *err)
{
    const char *metric = arguments_value(arguments, "metric", "cpu"), *value;
    int r = arguments_require(arguments, "value", &value, err);
    if (r < 0)
        return r;
    if (text_equal(metric, "qps"))
        *ret = json_pack("[{ss s{ss so}}]", "type", "Object", "object", "metricName",
                         "function_calls", "targetValue", json_text(slice_of(value)));
    else if (text_equal(metric, "cpu"))
        *ret = json_pack("[{ss s{ss so}}]", "type", "Resource", "resource", "name", "cpu",
                         "targetAverageUtilization", json_text(slice_of(value)));
    else
        return usage_error(err, "--metric must be cpu or qps, not \"%s\"", metric);
    return 0;
}

static int add_autoscaler(struct edition *edition, struct error *err)
{
    int64_t least = 1, most = 1;
    json_t *metrics = NULL;
    int r = arguments_count(edition->arguments, "min", INT32_MAX, &least, err);
    if (r == 0)
        r = arguments_count(edition->arguments, "max", INT32_MAX, &most, err);
    if (r == 0)
        r = read_metric(edition->arguments, &metrics, err);
    if (r == 0)
        patch_set(edition->object, AUTOSCALER,
                  json_pack("{sI sI so}", "minReplicas", (json_int_t)least, "maxReplicas",
                            (json_int_t)most, "metrics", metrics));
    return r;
}

static int remove_autoscaler(struct edition *edition, struct error *err)
{
    if (json_object_del(json_at(edition->object, "spec"), "horizontalPodAutoscaler") < 0)
        return error_say(err, -ENOENT, "%s has no autoscaler", edition->arguments->words[0]);
    return 0;
}

static void add_cells(struct table *table, const json_t *function, const json_t *native)
{
    table_add_number(table, function, AUTOSCALER ".minReplicas");
    table_add_number(table, function, AUTOSCALER ".maxReplicas");
    table_add(table, "%s", json_text_at(native, "spec.scale.metric", "concurrency"));
}

static const struct resource autoscaled = {
    .kind = "Function",
    .title = "Function",
    .edit = add_autoscaler,
    .headings = (const char *const[]){"NAME", "NAMESPACE", "MIN", "MAX", "METRIC", NULL},
    .add_cells = add_cells,
    .listed_with = AUTOSCALER,
};

static int delete_autoscaler(const struct arguments *arguments, struct error *err)
{
    struct resource resource = autoscaled;
    resource.edit = remove_autoscaler;
    return resource_update(&resource, arguments, err);
}

static const struct foreign_command create_command = {
    .name = "create",
    .summary = "Bound a function's instances, and say what they follow",
    ONE_NAME,
    .flags = {(const struct foreign_flag[]){
        {{"min", "N", "The fewest instances; by default 1"}},
        {{"max", "N", "The most; by default 1"}},
        {{"metric", "cpu|qps", "With cpu, the default, they follow the calls in progress"}},
        {{"value", "N", "The metric's aim for each instance"}},
        {{0}},
    }},
    .run_on = resource_update,
};

static const struct foreign_command delete_autoscaler_command = {
    .name = "delete",
    .summary = "Let a function scale as others do",
    ONE_NAME,
    .run = delete_autoscaler,
};

const struct foreign_command kubeless_autoscale_command = {
    .name = "autoscale",
    .summary = "Set how functions scale",
    .subject = &autoscaled,
    .commands = (const struct foreign_command *const[]){&create_command, &resource_list_verb,
                                                        &delete_autoscaler_command, NULL},
};
