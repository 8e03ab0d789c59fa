/* guards.h: what an http trigger asks of a request before its function sees it. */
#pragma once

#include "model/schema.h"

enum auth_kind { AUTH_NONE, AUTH_API_KEY, AUTH_BASIC, AUTH_JWT, AUTH_HMAC };
enum rate_basis { RATE_BY_ADDRESS, RATE_BY_USER, RATE_BY_ROUTE };
enum hmac_format { HMAC_GITHUB, HMAC_STRIPE, HMAC_SLACK, HMAC_STANDARD, HMAC_HEX, HMAC_BASE64 };

/* As a config writes them, by enum auth_kind. */
extern const char *const auth_names[];

struct cors_rules {
    const json_t *origins;                    /* NULL if the route leaves CORS to its function */
    const json_t *methods, *headers, *expose; /* each a list, or NULL */
    bool credentials;
    int64_t max_age_ms;
};

struct rate_rules {
    int64_t count, period_ms, burst; /* a count of 0 is no limit */
    enum rate_basis basis;
};

struct auth_rules {
    enum auth_kind kind;
    const char *header, *parameter; /* where the credential is, or NULL */
    const char *jwks_url, *issuer;  /* or NULL */
    const json_t *audiences;        /* a list, or NULL */
    enum hmac_format format;
    int64_t tolerance_ms;
};

/* Every pointer is borrowed from the trigger. */
struct guards {
    struct cors_rules cors;
    struct rate_rules rate;
    struct auth_rules auth;
    int64_t max_body;   /* 0 for the server's */
    const char *secret; /* or NULL */
};

/* Reads a trigger's spec, whose config has the types that its TriggerType gives. A fault names its
 * field from the spec. */
int guards_parse(const json_t *spec, struct guards *ret, struct fault *fault);

static inline bool guards_are_any(const struct guards *guards)
{
    return guards->cors.origins || guards->rate.count || guards->auth.kind || guards->max_body;
}

/* Whether a list of strings has one, in any case. */
bool guards_list_has(const json_t *list, struct slice text);

/* Whether text is as a browser would send it, but that its host may start with "*.". */
bool guards_is_origin(struct slice text);
