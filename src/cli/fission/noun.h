/* noun.h: Fission's kinds of object, and the verbs that all of them take. */
#pragma once

#include "cli/fission/errand.h"
#include "cli/fission/listing.h"

struct noun {
    const char *kind;        /* "HTTPTrigger" */
    const char *called;      /* in what is printed, which scripts read: "trigger" */
    const char *file_prefix; /* --spec writes PREFIX-NAME.yaml */
    const char *required[3]; /* the flags without which none can be made */
    const char *defaults;    /* the spec of a new one, as JSON */
    const struct column *columns;

    /* Without --name, the flags whose value a name is made up from. */
    const char *named_after[3];

    /* The field by which a Function uses one. Deleting it then takes --force. */
    const char *used_through;

    /* Each may be NULL. The first does what the flags ask beyond their fields, before the object is
     * added to the errand; the second follows that, and only for a new one. */
    int (*complete)(struct errand *errand, json_t *object, struct error *err);
    int (*accompany)(struct errand *errand, const json_t *object, struct error *err);
};

extern const struct noun environment_noun, package_noun, function_noun, route_noun, timer_noun,
    queue_trigger_noun, watch_noun;

extern const struct foreign_command environment_commands, package_commands, function_commands,
    route_commands, timer_commands, queue_trigger_commands, watch_commands, spec_commands;

/* --name; that with --spec and the like; and that with the flags of delete. */
extern const struct foreign_flag name_flags[], create_flags[], delete_flags[];

/* Each is the run_on of a verb, whose noun has a struct noun for its subject. */
int noun_create(const void *subject, const struct arguments *arguments, struct error *err);
int noun_update(const void *subject, const struct arguments *arguments, struct error *err);
int noun_delete(const void *subject, const struct arguments *arguments, struct error *err);

extern const struct foreign_command delete_verb;

/* Deletes the objects of entries, which is as imports_list gives it, and says so. */
int noun_delete_all(const struct noun *noun, struct errand *errand, const json_t *entries,
                    struct error *err);

/* Opens errand, and gives the entry, as of imports_get, for the object that --name names. */
int noun_open_named(const struct noun *noun, const struct arguments *arguments,
                    struct errand *errand, json_t **ret, struct error *err);

/* Fails, unless --force was given, if any function but the one called except uses the object. */
int noun_check_unused(const struct noun *noun, struct errand *errand, const char *name,
                      const char *except, struct error *err);

/* Gives the original of each entry, which is a Package's, its build status. */
int package_add_statuses(struct errand *errand, const json_t *entries, struct error *err);
