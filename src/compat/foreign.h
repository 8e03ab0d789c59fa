/* foreign.h: another platform's object, and the platforms, as translators see them. */
#pragma once

#include "compat/field.h"
#include "model/kind.h"

struct foreign_kind {
    const char *name; /* "HTTPTrigger" */

    /* Reads the object, and makes drafts of native ones. */
    void (*translate)(struct foreign *foreign);

    /* If set, is asked of each stored object that was not given again: whether what has been given
     * changes it, so that it must be translated anew. */
    bool (*is_affected)(struct foreign *stored);

    /* Tells its native objects from another kind's of the same name: "timer" gives NAME-timer. */
    const char *suffix;

    /* If set, is called for each that is given, before any is translated. It may foreign_move. */
    void (*settle)(struct foreign *given);

    bool flat; /* it has a name at its top, no metadata, and perhaps no apiVersion */
};

struct platform {
    const char *name;  /* the value of LABEL_IMPORTED_FROM */
    const char *group; /* what stands before the slash in apiVersion; "" for plain "v1" */

    /* In the order in which they are translated. Ends with one that has no name. */
    const struct foreign_kind *kinds;
};

extern const struct platform platform_fission, platform_kubeless, platform_kubernetes;

/* Owned by the import. Its apiVersion, kind, metadata and status have been read already. */
struct foreign {
    struct import *import;
    const struct import_options *options;
    const struct platform *platform;
    const struct foreign_kind *kind;
    const char *name, *namespace; /* as the platform has them */
    struct field *root;
    json_t *labels, *annotations; /* texts by key, which all that is made of it gets */

    bool given;                  /* or else it is the original that an earlier import stored */
    struct import_origin origin; /* all NULL unless it is given */
    const json_t *stored;        /* the first native object made of it earlier, or NULL */
    bool failed;                 /* it has a fault, so its drafts will be dropped */
};

/* The object that was given, or else stored; NULL if neither. from is any object of the import. */
struct foreign *foreign_find(const struct foreign *from, const struct platform *platform,
                             const char *kind, const char *namespace, const char *name);

/* The next of a kind, in any namespace, given or stored. *position starts at 0. */
struct foreign *foreign_next(const struct foreign *from, const struct platform *platform,
                             const char *kind, size_t *position);

/* Puts a given object in another namespace. False if one of its kind and name is given there. */
bool foreign_move(struct foreign *foreign, const char *namespace);

/* The native object of that kind that was made of it earlier, or NULL. */
const json_t *foreign_stored(const struct foreign *foreign, enum kind_id kind);

/* Whether it is given, and differs from its stored original. Only once it has been translated. */
bool foreign_has_changed(const struct foreign *foreign);

/* The name that the native object made of a foreign one has: the same, if that is valid here.
 * Otherwise the nearest that is, and a few digits of a hash. Lasts as long as the import. */
const char *foreign_native_name(const struct foreign *from, const char *name);
