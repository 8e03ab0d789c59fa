/* edit.h: one transaction about one object, from the request to the answer. */
#pragma once

#include "controller/bundle_files.h"
#include "controller/leases.h"
#include "controller/reply.h"
#include "controller/transaction.h"

struct edit;

/* A transaction's plan (see transaction.h). It leaves in the edit either an answer or a fault. */
typedef int edit_plan_fn(struct edit *edit);

enum edit_change { EDIT_READ, EDIT_UNCHANGED, EDIT_CREATED, EDIT_UPDATED, EDIT_DELETED };

struct edit {
    struct controller *controller;
    const struct kind *kind;
    char *namespace, *name;
    json_t *body;
    bool dry_run;
    struct fence fence;

    /* These start afresh at each run of the plan. */
    struct transaction *transaction;
    json_t *old;             /* the stored object, as users see it; NULL if there is none */
    struct slice old_sealed; /* a Secret's values */
    json_t *answer;
    enum edit_change change;
    struct fault fault;
    /* A plan may set it. It is called once an update is stored, even if the client has left. */
    void (*on_updated)(const struct edit *edit);

    struct bundle_job bundle; /* lasts from one run to the next */
    edit_plan_fn *plan;
    struct reply reply;
};

/* What the object is to become. */
struct draft {
    json_t *object;
    char *sealed;
    bool renew; /* it is a new generation, even if its spec looks the same */
};

void draft_release(struct draft *draft);
#define AUTO_DRAFT CLEANUP(draft_release)

/* Runs plan on the object that the call names, then answers. Takes body, which may be NULL. */
void edit_start(const struct call *call, json_t *body, edit_plan_fn *plan);

/* The same with no client, for the controller's own writes. */
struct own_edit {
    json_t *object; /* the body, which says its own kind and name */
    edit_plan_fn *plan;
    bool only_adds; /* the plan is not run if the object exists */
    store_done_fn *done;
    void *arg;
};

/* Copies own. May call done before returning. */
void edit_submit(struct controller *controller, const struct own_edit *own);

/* Reads any object. The caller owns *ret, which is NULL if there is none. */
int edit_read(struct edit *edit, enum kind_id kind, const char *namespace, const char *name,
              json_t **ret);

/* -ENOENT, with the fault filled, unless the edit's own object exists. */
int edit_require_old(struct edit *edit);

/* An object in the edit's namespace with a new identity, in its first generation. Takes spec. */
json_t *edit_new_object(const struct edit *edit, const struct kind *kind, const char *name,
                        json_t *spec);

/* Notes an object's write. */
void edit_put(struct edit *edit, const json_t *object, const char *sealed);

/* Makes the draft the answer, and writes it unless it changes nothing. The plan's last step. */
int edit_save(struct edit *edit, const struct draft *draft);

/* For a fault that is not about one field. */
#define edit_fail(edit, code, ...) error_say(&(edit)->fault.error, code, __VA_ARGS__)
