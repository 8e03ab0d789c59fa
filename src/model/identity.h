/* identity.h: who a token stands for, and who may make a request. */
#pragma once

#include "base/json.h"
#include "model/name.h"

/* Each is a bit, so that a set of them says who may do something. */
enum actor {
    /* The roles of users' tokens. */
    BY_VIEW = 1 << 0,
    BY_INVOKE = 1 << 1,
    BY_DEPLOY = 1 << 2,
    BY_ADMIN = 1 << 3,

    /* The platform's own. */
    BY_CONTROLLER = 1 << 4,
    BY_ROUTER = 1 << 5,
    BY_EXECUTOR = 1 << 6,
    BY_BUILDER = 1 << 7,
    BY_INGRESS = 1 << 8,
    BY_TRIGGER = 1 << 9,
};

enum {
    BY_USERS = BY_VIEW | BY_INVOKE | BY_DEPLOY | BY_ADMIN,
    BY_PLATFORM = BY_CONTROLLER | BY_ROUTER | BY_EXECUTOR | BY_BUILDER | BY_INGRESS | BY_TRIGGER,
    BY_CALLERS = BY_INVOKE | BY_DEPLOY | BY_ADMIN,
};

#define TOKEN_PREFIX "kaon_" /* of those that `kaon token create` makes */
#define TOKEN_KIND "Token"
#define TOKEN_EVERYWHERE "*" /* stands for the namespace of a token that is for all */

/* Owns nothing, so it may be copied. All zeros is nobody. */
struct identity {
    enum actor actor;
    char name[NAME_LONGEST + sizeof "trigger-"]; /* a token's, "admin.token", "trigger-cron"... */
    char namespace[NAME_LONGEST + 1];            /* empty for all */
    int64_t expires_ms;                          /* since 1970; 0 for never */
};

/* "view", "router"... */
const char *actor_name(enum actor actor);

/* 0 unless there is one of that name among these. */
enum actor actor_find(const char *name, unsigned among);

/* From a stored Token. */
struct identity identity_of_token(const json_t *token);

bool identity_has_expired(const struct identity *identity);

/* With NULL, whether it reaches all namespaces. */
bool identity_reaches(const struct identity *identity, const char *namespace);

/* The type of a trigger controller; NULL for anyone else. */
const char *identity_trigger_type(const struct identity *identity);
