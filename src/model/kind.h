/* kind.h: the kinds of object, and what makes an object valid. */
#pragma once

#include "model/name.h"
#include "model/schema.h"

/* In the order in which they can be written: each refers only to those before it. */
enum kind_id {
    KIND_SECRET,
    KIND_CONFIG,
    KIND_RUNTIME,
    KIND_REVISION,
    KIND_FUNCTION,
    KIND_TRIGGER_TYPE,
    KIND_TRIGGER,
    KIND_COUNT,
};

struct kind {
    enum kind_id id;
    const char *name;          /* "Function" */
    const char *singular;      /* "function" */
    const char *plural;        /* "functions", as in the API's paths */
    const struct schema *spec; /* NULL if users cannot write the kind */
};

extern const struct kind kinds[KIND_COUNT];

/* Both are exact, and give NULL for anything else. */
const struct kind *kind_by_name(const char *name);
const struct kind *kind_by_plural(struct slice plural);

/* Whether its objects are kept in the default namespace, and are the same from every other. */
bool kind_is_shared(const struct kind *kind);

/* Where an object of that kind is, for someone who works in namespace. */
const char *kind_namespace(const struct kind *kind, const char *namespace);

/* Takes what a user types: singular or plural, in any case. Otherwise names the nearest. */
int kind_find(const char *typed, const struct kind **ret, struct error *err);

enum object_origin {
    OBJECT_FROM_API,
    OBJECT_FROM_MANIFEST, /* where a Function's source may also be a path */
};

/* Checks a whole object, whatever its kind, and gives a tidy copy that the caller owns. */
int kind_check_object(const json_t *object, enum object_origin origin, json_t **ret,
                      struct fault *fault);
