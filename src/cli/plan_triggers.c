/* The server checks a trigger against the type that it has now. Manifests may bring another. */
#include "base/text.h"
#include "cli/plan.h"
#include "model/trigger_type.h"

static const struct item *declared_type(const struct apply_plan *plan, const struct item *trigger)
{
    const char *name = json_text_at(trigger->object, "spec.type", "");
    return manifests_find(&plan->manifests,
                          (struct reference){&kinds[KIND_TRIGGER_TYPE], DEFAULT_NAMESPACE, name});
}

bool plan_changes_type_of(const struct apply_plan *plan, const struct item *trigger)
{
    const struct item *type = declared_type(plan, trigger);
    return type && type->change != CHANGE_NONE;
}

static void check_against(struct apply_plan *plan, struct item *trigger, const json_t *type)
{
    struct fault fault;
    if (trigger_type_check(type, trigger->object, &fault) < 0)
        manifests_report(&plan->manifests, trigger, fault.field, fault.error.message);
}

int plan_check_triggers(struct session *session, struct apply_plan *plan, struct error *err)
{
    AUTO_JSON json_t *http = NULL;
    for (size_t i = 0; i < plan->manifests.count; i++) {
        struct item *item = plan->manifests.items[i];
        if (item->reference.kind->id != KIND_TRIGGER || item->failed)
            continue;

        /* A route is checked here too, since plan_check_routes needs it tidy. */
        if (text_equal(json_text_at(item->object, "spec.type", NULL), TRIGGER_TYPE_HTTP)) {
            struct reference type = session_refer(session, KIND_TRIGGER_TYPE, TRIGGER_TYPE_HTTP);
            int r = http ? 0 : session_get(session, type, "", &http, err);
            if (r < 0)
                return r;
            check_against(plan, item, http);
        } else if (plan_changes_type_of(plan, item)) {
            check_against(plan, item, declared_type(plan, item)->object);
        }
    }
    return 0;
}
