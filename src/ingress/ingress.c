/* Follows the triggers and the Ingresses, and passes both to the upkeep. */
#include "ingress/ingress.h"

#include "client/follower.h"
#include "ingress/upkeep.h"
#include "kube/mirror.h"

struct ingress_role {
    struct upkeep *upkeep;
    struct follower *triggers;
    struct mirror *ingresses;
    bool has_triggers, has_ingresses;
};

static void update_view(void *arg)
{
    struct ingress_role *self = arg;
    upkeep_set_view(self->upkeep, self->has_triggers && self->has_ingresses,
                    mirror_trouble(self->ingresses));
}

static void on_trigger(json_t *trigger, void *arg)
{
    struct ingress_role *self = arg;
    upkeep_set_trigger(self->upkeep, json_text_at(trigger, "metadata.namespace", ""),
                       json_text_at(trigger, "metadata.name", ""), trigger);
}

static void on_trigger_gone(const char *kind, const char *namespace, const char *name, void *arg)
{
    (void)kind;
    struct ingress_role *self = arg;
    upkeep_set_trigger(self->upkeep, namespace, name, NULL);
}

/* It is ready even if Kubernetes denies it everything: that is for the triggers' status to say. */
static void on_triggers_listed(void *arg)
{
    struct ingress_role *self = arg;
    self->has_triggers = true;
    update_view(self);
    role_announce_ready();
}

static void on_ingress(json_t *ingress, void *arg)
{
    struct ingress_role *self = arg;
    upkeep_set_ingress(self->upkeep, json_text_at(ingress, "metadata.name", ""), ingress);
}

static void on_ingress_gone(json_t *ingress, void *arg)
{
    struct ingress_role *self = arg;
    upkeep_set_ingress(self->upkeep, json_text_at(ingress, "metadata.name", ""), NULL);
}

static void on_ingresses_listed(void *arg)
{
    struct ingress_role *self = arg;
    self->has_ingresses = true;
    update_view(self);
}

int ingress_start(const struct role *role, struct error *err)
{
    static const struct follower_events trigger_events = {on_trigger, on_trigger_gone,
                                                          on_triggers_listed};
    static const struct mirror_events ingress_events = {on_ingress, on_ingress_gone,
                                                        on_ingresses_listed, update_view};
    static struct ingress_role self;

    if (!role->in_cluster || !role->settings.kubernetes)
        return error_say(err, -EINVAL, "it needs --cluster, and `kubernetes` in its settings");
    struct kube *kube;
    int r = kube_open_for_role(role->loop, &kube, err);
    if (r < 0)
        return r;

    struct client *controller = client_new(role->loop, role->api_address, role->api_token);
    self.upkeep = upkeep_new(kube, controller, role->settings.kubernetes);
    AUTO_FREE char *collection = upkeep_collection(self.upkeep);
    self.ingresses = mirror_start(kube, collection, &ingress_events, &self);
    self.triggers = follower_start(controller, "triggers", NULL, &trigger_events, &self);
    return 0;
}
