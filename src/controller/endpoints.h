/* endpoints.h: everything that the API serves, as a table. api/openapi.yaml describes the same. */
#pragma once

#include "controller/permit.h"

/* Which of a cluster's controllers answers. */
enum place {
    ANYWHERE,
    EVEN_STARTING,
    LEADER,
    LEADER_IF_ASYNC,
    LEADER_IF_MEMBER,
};

/* Limits of a body that depend on the settings. */
enum {
    EVENT_BODY = -1,
    EVENT_BODY_IF_ASYNC = -2,
};

/* In a path, {kind} is any kind's plural and {writable} one that users may write; a plural by
 * itself names its kind too. {namespace}, {name} and {digest} go into the call. {target}, {topic},
 * {file}, {result} and {letter}, which is a number, are its item. {path} is the rest. */
struct endpoint {
    const char *method; /* "*" for any */
    const char *path;
    unsigned access;        /* see permit.h */
    const char *parameters; /* the query's, between spaces; NULL passes any on */
    void (*handle)(const struct call *call);
    int32_t body_limit; /* 0 unless the body is to be collected first */
    enum place place;
};

/* Ends with one that has no method. */
extern const struct endpoint endpoints[];
