/* state.h: what the parts of an import share with each other, and not with translators. */
#pragma once

#include "base/map.h"
#include "compat/draft.h"

/* A foreign object's fields are a tree beside its JSON, with room for what became of each. */
struct field {
    struct foreign *owner;
    struct field *parent, *next;
    struct field *children; /* in the order of the document */
    struct field *missing;  /* those that were asked for in vain */
    char *key;
    char *spelling;      /* of the key, as a translator asked for it; or NULL */
    const json_t *value; /* NULL if it is missing */
    json_t *typed;       /* the value as it was read, or NULL */
    bool entered;        /* a translator has looked at what is in it */
    bool read, withheld;
};

struct draft {
    struct list_node node;
    json_t *object, *causes;
    bool scratch;
};

/* All that the import knows of one foreign object. */
struct entry {
    struct foreign foreign;
    json_t *object;
    json_t *natives; /* an array of the stored objects that were made of it */
    json_t *remarks; /* [level, field, text] by a key that is the same for the same remark */
    struct list drafts;
    bool translated;
};

struct import {
    struct import_options options;
    struct entry **entries;
    size_t count, capacity;
    struct map by_identity; /* entries, by platform, kind, namespace and name */
    struct map holders;     /* entries, by the kind, namespace and name of a native object */
    json_t *texts;          /* a set of strings that last as long as the import */
};

static inline struct entry *entry_of(const struct foreign *foreign)
{
    return CONTAINER_OF(foreign, struct entry, foreign);
}

/* A copy that lasts as long as the import. NULL gives NULL. */
const char *import_keep(struct import *import, const char *text);

/* Adds an entry for object, which it takes. kind is NULL for one that we do not know. */
struct entry *entry_add(struct import *import, json_t *object, const struct platform *platform,
                        const struct foreign_kind *kind, const struct import_origin *origin);
void entry_remark(struct entry *entry, enum import_level level, const char *field,
                  const char *text);

/* The text of ANNOTATION_ORIGINAL. The caller frees it. */
char *entry_original(const struct entry *entry);

/* Notes that a native object's name is the entry's. */
void entry_hold_name(struct entry *entry, const json_t *native);

void entry_free(struct entry *entry);

/* Borrows value. */
struct field *field_tree_new(struct foreign *owner, const json_t *value);
void field_tree_free(struct field *field);

/* As the document spells it. The caller frees it. */
char *field_path(const struct field *field);

/* Whether it, or anything in it, is more than empty, zero or false. */
bool field_asks_for_something(const struct field *field);

void field_warn_of_unread(struct field *field);

/* See import_original. NULL if nothing is left of it; otherwise the caller owns it. */
json_t *field_tidy(const struct field *field);
