/* manifests.h: the objects that files declare, each checked by itself and traceable to its line. */
#pragma once

#include "base/map.h"
#include "cli/code.h"
#include "model/yaml.h"

enum change { CHANGE_UNKNOWN, CHANGE_NONE, CHANGE_CREATE, CHANGE_UPDATE };

/* Where an object is declared. */
struct place {
    const char *file; /* NULL, as is document, if it came from none */
    const struct yaml_document *document;
    char within[32]; /* the field of the document that holds it, and a dot; or empty */
};

struct item {
    json_t *object;             /* tidy, with a namespace and without the server's fields */
    struct reference reference; /* borrows from object */
    char *source;               /* a Function's source.path, as seen from here; or NULL */

    struct place place;
    json_t *causes; /* as an import gives them; NULL unless it was imported */

    /* Filled in as it is planned and applied. */
    struct code *code; /* borrowed */
    enum change change;
    json_t *before; /* as stored now; only for an update */
    json_t *after;  /* as it would be stored, and later as it was */
    bool failed;
};

/* Another platform's object, which waits for manifests_import. */
struct foreign_item {
    struct list_node node;
    const json_t *value;
    struct place place;
    const char *folder; /* that was asked for, or NULL */
};

/* Start with the first two, which are borrowed. */
struct manifests {
    const char *namespace; /* for an object that names none */
    bool only_there;       /* one in another is a fault */

    struct item **items;
    size_t count, capacity;
    struct map by_path; /* the same items, by their paths in the API */
    struct list foreign_items;
    struct list files;
    struct map code_folders; /* the real paths that sources have named */
    size_t faults;           /* how many have been reported */
};

/* Adds what a file, a folder or "-" declares. Faults are reported and counted. Borrows path. */
void manifests_read(struct manifests *manifests, const char *path);

/* The same for one object, which is borrowed if it is foreign. folder may be NULL. */
void manifests_add(struct manifests *manifests, const json_t *value, struct place place,
                   const char *folder);

/* The same for one that an import has made. */
void manifests_add_imported(struct manifests *manifests, const json_t *value, struct place place,
                            const json_t *causes);

/* "FILE:LINE: " for a field, or "" where there is no file. The caller frees it. */
char *place_describe(const struct place *place, const char *field);

/* Prints a fault, and counts it. */
void manifests_fault(struct manifests *manifests, const char *message);

/* NULL if no manifest declares it. */
struct item *manifests_find(const struct manifests *manifests, struct reference reference);

/* Prints the file, the line of field, the object and the reason, and marks the item as failed. */
void manifests_report(struct manifests *manifests, struct item *item, const char *field,
                      const char *reason);

void manifests_release(struct manifests *manifests);
#define AUTO_MANIFESTS CLEANUP(manifests_release)

/* For manifests_release. */
void manifests_release_files(struct manifests *manifests);
