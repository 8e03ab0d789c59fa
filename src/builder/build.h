/* build.h: takes one revision from Queued to a final phase. Loop thread only. */
#pragma once

#include "builder/site.h"

struct build;

/* Takes a reference to the Revision. runtime is its Runtime, or NULL if there is none. */
struct build *build_start(struct site *site, json_t *revision, json_t *runtime);

/* The caller's last word, whether the build has ended or not. One that has not is stopped, with
 * this reason as the end of its log, and its status is left as it is. */
void build_release(struct build *build, const char *reason);
