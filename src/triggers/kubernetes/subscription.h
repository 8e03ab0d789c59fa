/* subscription.h: one kubernetes trigger: keeps a watcher as its spec wants, and writes its status.
 *
 * The position is kept in that status, so the controller itself stores nothing. */
#pragma once

#include "triggers/delivery/program.h"

struct subscription;

/* Both take a reference to the trigger, which must keep its uid. */
struct subscription *subscription_new(const struct program *program, json_t *trigger);
void subscription_update(struct subscription *subscription, json_t *trigger);

/* Some Secret has changed or gone. */
void subscription_note_secret(struct subscription *subscription, const char *namespace,
                              const char *name);

/* Accepts NULL. */
void subscription_free(struct subscription *subscription);
