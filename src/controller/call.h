/* call.h: a request that has been matched to an endpoint, and how failures are answered. */
#pragma once

#include "controller/state.h"
#include "http/server.h"
#include "model/identity.h"
#include "model/kind.h"

/* Lasts until the endpoint's handler returns. */
struct call {
    struct controller *controller;
    struct http_request *request;
    struct identity identity;
    bool is_leaders; /* see leader.h */
    bool has_waited; /* see post_is_ready */

    /* From the path, decoded and checked; NULL where it has none. */
    const struct kind *kind;
    char *namespace, *name;
    char *item; /* decoded but not checked: a target, a topic, or an id */

    struct slice body; /* for the endpoints that have it collected */
};

/* Each of these returns false once it has answered that the request is wrong. An absent parameter
 * leaves *ret as it was. */
bool call_flag(const struct call *call, const char *name, bool *ret);
bool call_number(const struct call *call, const char *name, int64_t *ret);
/* The body as a JSON object, which the caller owns. */
bool call_json(const struct call *call, json_t **ret);

/* The HTTP status for an errno of the controller's: 404 for -ENOENT, 422 for -EINVAL... */
int call_status_of(int code);

/* Answers with a problem document. field may be NULL. */
void call_refuse(struct http_request *request, int status, const char *detail, const char *field);

/* Answers with an object, and a Kaon-Change header unless change is NULL. */
void call_answer(struct http_request *request, int status, const json_t *body, const char *change);

void call_answer_empty(struct http_request *request);
