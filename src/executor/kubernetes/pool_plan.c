#include "executor/kubernetes/pool_plan.h"

#include "base/digest.h"
#include "kube/names.h"

enum { LONGEST_STEM = 36, HASH_DIGITS = 10 }; /* with what Kubernetes adds, a pod's name is 63 */

char *pool_plan_name(const struct pod_order *order)
{
    const json_t *runtime = order->runtime;
    const char *release = json_text_at(order->role->settings.kubernetes, "release", "");
    const char *name = json_text_at(runtime, "metadata.name", "");
    struct pod_limits limits = pod_spec_limits(order);

    /* Kaon's own image is left out: the Deployment rolls, and its older pods serve meanwhile. */
    AUTO_JSON json_t *identity = json_pack(
        "[s s s s I I O? O?]", release, json_text_at(runtime, "metadata.namespace", ""), name,
        settings_network(&order->role->settings, order->network), (json_int_t)limits.memory,
        (json_int_t)limits.millicores, json_at(runtime, "spec.run"), json_at(runtime, "spec.pod"));
    if (order->image)
        json_array_append_new(identity, json_pack("[sI]", order->image->function_uid,
                                                  (json_int_t)order->image->number));
    if (order->links || order->variables)
        json_array_append_new(identity, json_pack("[O? O?]", order->links, order->variables));
    AUTO_FREE char *text = json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS);
    struct digest digest = digest_of(slice_of(text));

    AUTO_FREE char *stem = xasprintf("%s-%s", release, name);
    kube_mend_name(stem);
    return xasprintf("%.*s-%.*s", LONGEST_STEM - 1, stem, HASH_DIGITS, digest_hex(digest.text));
}

int64_t pool_plan_extras(const struct pool_supply *supply)
{
    bool is_trusted = supply->waited_ms < POOL_PLAN_TRUST_MS;
    int64_t coming = is_trusted ? MAX(supply->replicas, supply->booting) : supply->booting;
    int64_t missing = MAX(supply->waiting - coming - supply->extras, 0);
    /* One stays on its way, to show when the trouble has passed. */
    return supply->is_troubled ? MIN(missing, coming + supply->extras == 0) : missing;
}
