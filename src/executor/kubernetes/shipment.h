/* shipment.h: brings a revision's bundles to one pod. They are fetched while it has yet to boot. */
#pragma once

#include "executor/kubernetes/pod.h"

struct shipment;

/* err is NULL on success. transient: nothing is wrong with the bundles. It may free the shipment.
 */
typedef void shipment_done_fn(const struct error *err, bool transient, void *arg);

/* Borrows revision. Neither calls back before it returns. */
struct shipment *shipment_new(struct driver *driver, const struct revision *revision,
                              shipment_done_fn *done, void *arg);
void shipment_deliver(struct shipment *shipment, const struct pod *pod);

/* Accepts NULL. */
void shipment_free(struct shipment *shipment);
