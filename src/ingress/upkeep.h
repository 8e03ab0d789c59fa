/* upkeep.h: brings each Ingress into line with its trigger, and tells the trigger how that went.
 *
 * It is told of both sides as they change, in any order, and does nothing until it has seen all of
 * both. So an Ingress whose trigger went while the role was away is just one with no trigger. */
#pragma once

#include "kube/kube.h"

struct upkeep;

/* Borrows its arguments. settings is settings.kubernetes. */
struct upkeep *upkeep_new(struct kube *kube, struct client *controller, const json_t *settings);

/* The path of the Ingresses that it looks after, for a mirror. The caller frees it. */
char *upkeep_collection(const struct upkeep *upkeep);

/* Both take a reference to the object, which is NULL if it has gone. */
void upkeep_set_trigger(struct upkeep *upkeep, const char *namespace, const char *name,
                        json_t *trigger);
void upkeep_set_ingress(struct upkeep *upkeep, const char *name, json_t *ingress);

/* Whether it has been told of all objects, and why it is not hearing of Ingresses, or NULL. */
void upkeep_set_view(struct upkeep *upkeep, bool complete, const char *trouble);
