/* builds.h: the part of a Revision's status that says whether and how its source has been built.
 *
 *   Queued ⇄ Running → Succeeded, Failed or Cancelled
 *
 * The last three are final. A revision is signed once nothing is left to build. */
#pragma once

#include "controller/edit.h"

/* Part of a plan: gives a new Revision its status. It inherits the build of like, an earlier one or
 * NULL, where that had the same inputs. Otherwise it is queued if the edit's bundle job found
 * steps. */
void builds_prepare(const struct edit *edit, json_t *revision, const json_t *like);

/* Part of a plan: cancels the revision's build, if one is under way, and says whether one was. */
bool builds_cancel(struct edit *edit, json_t *revision, const char *message);

/* For the builder only. */
void builds_patch_status(const struct call *call);

/* Replaces its signatures. */
void builds_sign(json_t *revision, const struct keyring *keyring);

/* Whether one of keys, an array of public ones, has signed the revision as it is. */
bool builds_is_signed(const json_t *revision, const json_t *keys);
