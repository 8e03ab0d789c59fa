/* build_state.h: what the three files of a build share.
 *
 *   lookups queue ─► survey ─ all that is needed is cached ─► report
 *                      │
 *   runs queue ◄───────┘
 *     └─► survey ─► libraries* ─► secrets ─► dependencies* ─► compile ─► report
 *
 * (*) Unless cached. A report first stores the log. In each file the functions are in the opposite
 * order, each before the one that leads to it. */
#pragma once

#include "builder/job.h"
#include "builder/sequence.h"

struct build {
    struct site *site;
    struct job job;
    enum { WORKING, CLOSING_LOG, REPORTING, FINISHED } stage;
    bool is_interrupted, is_released;

    struct ticket ticket;
    struct sequence *sequence;
    struct timer *timer; /* the deadline, and later the wait before another report */
    struct transcript *transcript;
    int64_t attempt, started_at, toolchain_age_ms;
    size_t secrets_fetched;

    struct step *step; /* NULL unless one runs */
    struct step_order order;
    struct client_call *notice; /* of a hindrance, on its way into the status */
    json_t *inputs;
    struct digest output;
    char *last_words; /* of a step that failed */
    char *failure;
};

/* build.c */

/* Whether it holds a place in the lookups queue, and so may run no step. */
bool build_is_only_looking(const struct build *build);

/* Gives up its place, and joins that queue. Once admitted, it is surveyed afresh. */
void build_wait_in(struct build *build, struct queue *queue);

/* For step_events: puts the cause, or that there is none any more, in the log and the status. */
void build_on_hindered(const char *cause, void *arg);

/* Stores the log, and then the result. */
void build_conclude(struct build *build);

/* build_survey.c */

/* Finds out what is cached, and then concludes, joins the runs queue or runs the steps. */
void build_survey(struct build *build);

/* build_steps.c */

/* Runs those that are needed, and concludes. If the libraries are, it must have their turn. */
void build_run_steps(struct build *build);
