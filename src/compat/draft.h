/* draft.h: a native object that a translator is making. */
#pragma once

#include "compat/foreign.h"
#include "model/kind.h"

struct draft;

/* Starts one that the import owns, checks and hands on. It gets the foreign object's namespace,
 * labels and annotations, LABEL_IMPORTED_FROM and ANNOTATION_ORIGINAL. It is named after it, or
 * NAME-PART if part is not NULL, with the kind's suffix if another object has taken that name. */
struct draft *draft_new(struct foreign *foreign, enum kind_id kind, const char *part);

/* One that is never handed on, for reading fields that only other objects have a use for. */
struct draft *draft_new_scratch(struct foreign *foreign);

/* Takes value, and puts it at a dotted path such as "spec.scale.max". If the value is refused, here
 * or by the server, the fault is shown at the line of cause, which may be NULL. */
void draft_set(struct draft *draft, const char *path, json_t *value, struct field *cause);

/* The same for a copy of text; NULL sets nothing. */
void draft_set_text(struct draft *draft, const char *path, const char *text, struct field *cause);

/* The same for one key, which may hold dots, of the map at path. */
void draft_set_key(struct draft *draft, const char *path, const char *key, const char *text,
                   struct field *cause);

/* The same for one more item of the list at path. */
void draft_append(struct draft *draft, const char *path, json_t *value, struct field *cause);

/* The same for a count of seconds, as a duration. */
void draft_set_seconds(struct draft *draft, const char *path, int64_t seconds, struct field *cause);

/* Lends the object as it stands. */
json_t *draft_object(struct draft *draft);
