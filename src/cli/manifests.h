/* manifests.h: the objects that files declare, each checked by itself and traceable to its line. */
#pragma once

#include "base/map.h"
#include "cli/code.h"
#include "model/yaml.h"

enum change { CHANGE_UNKNOWN, CHANGE_NONE, CHANGE_CREATE, CHANGE_UPDATE };

struct item {
    json_t *object;             /* tidy, with a namespace and without the server's fields */
    struct reference reference; /* borrows from object */
    char *source;               /* a Function's source.path, as seen from here; or NULL */

    const char *file;
    const struct yaml_document *document;
    char within[32]; /* the field of the document that holds it, and a dot; or empty */

    /* Filled in as it is planned and applied. */
    struct code *code; /* borrowed */
    enum change change;
    json_t *before; /* as stored now; only for an update */
    json_t *after;  /* as it would be stored, and later as it was */
    bool failed;
};

/* All zeros holds none. */
struct manifests {
    struct item **items;
    size_t count, capacity;
    struct map by_path; /* the same items, by their paths in the API */
    struct list files;
    size_t faults; /* how many have been reported */
};

/* Adds what a file, a folder or "-" declares. An object with no namespace goes in fallback; one in
 * another than required, unless that is NULL, is a fault. Faults are reported and counted. */
void manifests_read(struct manifests *manifests, const char *path, const char *fallback,
                    const char *required);

/* NULL if no manifest declares it. */
struct item *manifests_find(const struct manifests *manifests, struct reference reference);

/* Prints the file, the line of field, the object and the reason, and marks the item as failed. */
void manifests_report(struct manifests *manifests, struct item *item, const char *field,
                      const char *reason);

void manifests_release(struct manifests *manifests);
