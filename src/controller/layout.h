/* layout.h: what the controller keeps under which key of the store.
 *
 *   objects/PLURAL/NAMESPACE/NAME        an object; a Revision's number is padded so that it sorts
 *   objects/restore                      a restore has begun and not ended; see restore.c
 *   objects/user-tokens/NAMESPACE/NAME   a token's digest and rights; it sorts after every object
 *   uids/UID                             this Function exists, and so may have logs
 *   ready/NAMESPACE/FUNCTION@NUMBER      this revision has been ready
 *   routes/HASH/NAMESPACE/TRIGGER        the config of a trigger that holds such a route
 *   route-of/NAMESPACE/FUNCTION/TRIGGER  the routes/ or event-triggers/ key of a trigger that goes
 *                                        with the function
 *   event-triggers/TYPE/NAMESPACE/NAME   this trigger exists, and is not an http trigger
 *   leases/NAME                          who leads, and at which address
 *   spent-grants/NAMESPACE/TOKEN         its used tickets and ended sessions; see grant.h
 *
 * An object's value is one line of JSON, as users may see it but with an empty resourceVersion. A
 * Secret's values follow, sealed, on a second line, where no list or watch ever looks. */
#pragma once

#include "model/kind.h"
#include "store/store.h"

#define LAYOUT_OBJECTS "objects/"
#define LAYOUT_EVENT_TRIGGERS "event-triggers/"
#define LAYOUT_LEASES "leases/"
#define LAYOUT_READY "ready/"
#define LAYOUT_RESTORE LAYOUT_OBJECTS "restore"
#define LAYOUT_ROUTES "routes/"
#define LAYOUT_SPENT "spent-grants/"
#define LAYOUT_TOKENS LAYOUT_OBJECTS "user-tokens/"
#define LAYOUT_UIDS "uids/"
#define LAYOUT_NOTHING "nothing" /* is never written: reading it gives just the revision */

/* The caller frees each of these. */
char *layout_object_key(const struct kind *kind, const char *namespace, const char *name);
char *layout_kind_prefix(const struct kind *kind, const char *namespace /* NULL for all */);
char *layout_revisions_prefix(const char *namespace, const char *function);
char *layout_ready_prefix(const char *namespace, const char *function);
char *layout_ready_key(const char *namespace, const char *function, int64_t number);
char *layout_uid_key(const json_t *function);

/* The NAMESPACE/NAME in the key of an object of that kind; NULL for any other key. */
const char *layout_name_in(const char *key, enum kind_id kind);

/* Appends the value to store for an object. sealed may be NULL. */
void layout_encode(struct buffer *out, const json_t *object, const char *sealed);

/* Appends a stored object as JSON, with its version, without parsing it. */
void layout_present(struct buffer *out, struct slice value, int64_t revision);

/* The same, parsed. The caller owns *ret. */
int layout_decode(struct slice value, int64_t revision, json_t **ret, struct error *err);

/* The object in a value, without its version. */
struct slice layout_object(struct slice value);

/* What follows the object in its value; empty unless it is a Secret. */
struct slice layout_sealed(struct slice value);

/* A revision of the store, as a resourceVersion. */
json_t *layout_version(int64_t revision);
