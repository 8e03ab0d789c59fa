/* outcome.h: what came of a write, which the API does not wait to see. */
#pragma once

#include "cli/builds.h"

enum outcome { OUTCOME_LOADING, OUTCOME_READY, OUTCOME_FAILED };

/* Of a Function's latest generation. */
enum outcome outcome_of(const json_t *function);

/* "loading", "ready" or "failed". */
const char *outcome_name(enum outcome outcome);

/* For a failed one: why. */
const char *outcome_message(const json_t *function);

/* The same with its revision, on several lines, and what serves instead. The caller frees it. */
char *outcome_explain(const json_t *function);

/* functions is an array of Functions as writes returned them. Gives each the status that it has
 * once it has been built and loaded, or has failed. Fails if that cannot be learned. options, which
 * may be NULL, is for builds_await. */
int outcome_await(struct session *session, json_t *functions, const struct await_options *options,
                  struct error *err);

/* The same for one, which then is served by every router. A failure is an error too, and is
 * explained on stderr. */
int outcome_require(struct session *session, json_t *function, const struct await_options *options,
                    struct error *err);

/* changed is an array of Secrets and Configs. Waits until the functions that name them have let go
 * of the old values. Call it after a sync. */
int outcome_await_values(struct session *session, const json_t *changed, struct error *err);

/* Has the failed functions that name any of these Secrets and Configs tried again, and says how
 * that went. It is no error if they still fail. */
int outcome_retry_users(struct session *session, const json_t *values, struct error *err);
