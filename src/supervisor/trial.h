/* trial.h: finds out whether the release that is now installed can take over, before anything
 * depends on it.
 *
 * The server's own command line is run again. The new kaon reads the flags and the settings as for
 * any start, and becomes the new kaon-supervisor. That one, instead of serving, sends its release
 * back. So what takes over is what was tried, even if the files change again. */
#pragma once

#include <uv.h>

#include "supervisor/release.h"

struct trial;

/* Borrows running. Changes the working folder for a moment. */
int trial_start(uv_loop_t *loop, const struct release *running, char *const *argv,
                struct trial **ret, struct error *err);
pid_t trial_pid(const struct trial *trial);

/* Once its process has been reaped. The caller closes *ret. */
int trial_conclude(struct trial *trial, int status, struct release *ret, struct error *err);

/* Accepts NULL. Kills a process that has not been concluded. */
void trial_free(struct trial *trial);

/* The other side. */
bool trial_is_asked_for(void);
int trial_answer(const struct release *release, struct error *err);
