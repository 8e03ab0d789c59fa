/* plan.h: what applying manifests would change, worked out without changing anything. */
#pragma once

#include "cli/manifests.h"

/* All zeros is an empty plan. */
struct apply_plan {
    struct manifests manifests;
    json_t *pruned;   /* an array of stored objects, in an order in which they can be deleted */
    json_t *runtimes; /* by namespace, what runtimes_fetch gives and the manifests add */
    struct map codes; /* by namespace and real path */
};

/* What to apply, for a command with flags of its own. Borrows everything; any part may be NULL. */
struct apply_input {
    const json_t *files; /* an array of paths, each as for -f */
    const json_t
        *objects;      /* an array, foreign or native; their paths start at the working folder */
    const char *prune; /* a selector, as for --prune */
    bool dry_run;
    bool forgiving; /* a function that does not build or load is reported, but is no failure */
    bool quiet;     /* what became of each object is not printed; remarks and builds' logs are */
};

/* The flags that say what to apply. */
extern const struct flag plan_flags[];

/* Reads every --file and checks it, alone and against the server. Reports all faults, then fails.
 */
int plan_make(struct session *session, const struct arguments *arguments, struct apply_plan *plan,
              struct error *err);

/* The same for what input names. Reads only --namespace and import_flags from arguments. */
int plan_make_given(struct session *session, const struct arguments *arguments,
                    const struct apply_input *input, struct apply_plan *plan, struct error *err);

void plan_release(struct apply_plan *plan);
#define AUTO_PLAN CLEANUP(plan_release)

/* Reports each trigger that its type, as the manifests leave it, would refuse. */
int plan_check_triggers(struct session *session, struct apply_plan *plan, struct error *err);
bool plan_changes_type_of(const struct apply_plan *plan, const struct item *trigger);

/* Reports each route that would clash with another once the plan is carried out. */
int plan_check_routes(struct session *session, struct apply_plan *plan, struct error *err);

/* Starts a PUT of the item's object. */
void plan_send_item(struct session *session, const struct item *item, const char *query,
                    client_done_fn *done, void *ticket);

/* Takes the reply to that: notes the change, or reports the fault. */
void plan_take_reply(struct apply_plan *plan, struct item *item, const struct client_reply *reply);

/* "created", "updated" or "unchanged". */
const char *change_name(enum change change);

/* "function bill", or "function shop/bill" outside the session's namespace. The caller frees it. */
char *reference_describe(const struct session *session, struct reference reference);
