/* import.h: translates other platforms' objects into ours. It talks to no server.
 *
 * Objects refer to each other, so all are added first and translated together. */
#pragma once

#include "base/json.h"

/* Every native object that an import makes has both. The second is JSON: see import_original. */
#define LABEL_IMPORTED_FROM "kaon/imported-from"
#define ANNOTATION_ORIGINAL "kaon/original"

/* The uid of the DeploymentConfig among whose specs a Fission object was given. */
#define LABEL_FISSION_UID "kaon/fission-uid"

/* Where a folder of Fission's specs has its DeploymentConfig. */
#define FISSION_CONFIG_FILE "fission-deployment-config.yaml"

struct import;

/* Borrowed by the import. Every part but namespace may be NULL. */
struct import_options {
    const char *namespace;    /* for objects that name none */
    const json_t *runtime_of; /* runtimes, by the name of an environment or of its image */
    const json_t *runtimes;   /* the server's Runtimes by name; NULL stands for the built-in ones */
    const json_t *stored;     /* an array of native objects that earlier imports made */
    const char *kafka_brokers; /* for triggers that name none; without it, the built-in queue */
    const char *nats_servers;  /* likewise */
    bool one_machine;          /* the server is known to run no images */
};

/* Where an object was read. */
struct import_origin {
    const char *file;   /* NULL if it came from no file */
    const char *folder; /* the folder that was asked for, or NULL */
    const void *tag;    /* the caller's own, handed back with whatever comes of the object */
};

enum import_level {
    IMPORT_NOTICE,  /* it is honoured, in a way worth knowing */
    IMPORT_WARNING, /* it is not honoured */
    IMPORT_FAULT,   /* nothing should be applied */
};

/* All that these get is borrowed for the call. */
struct import_sink {
    /* A native manifest. Its paths are as seen from the working folder. causes has, by the path of
     * a field, that of the foreign field that it came from. tag is NULL for a stored object that
     * changes with those given. */
    void (*on_object)(const json_t *object, const json_t *causes, const void *tag, void *arg);
    /* field is a dotted path in the foreign object, as that spells it; subject names the object. */
    void (*on_remark)(enum import_level level, const void *tag, const char *subject,
                      const char *field, const char *text, void *arg);
    /* A stored object that its original, given again, no longer makes. */
    void (*on_obsolete)(const json_t *stored, void *arg);
    void *arg;
};

/* Whether an object is another platform's, even of a kind that we can only warn of. folder is
 * as in an import_origin. */
bool import_claims(const json_t *object, const char *folder);

/* The foreign object that a native one was made of, which the caller owns; or NULL. It is tidy:
 * nothing in it is empty, and known keys and values are spelt and typed as their platform's
 * documentation has them. It has a namespace, and lacks code and a secret's values. */
json_t *import_original(const json_t *native);

struct import *import_new(const struct import_options *options);

/* Copies object, which import_claims, and origin's strings. */
void import_add(struct import *import, const json_t *object, struct import_origin origin);

/* Once, after the last import_add. The same objects always give the same result. */
void import_translate(struct import *import, const struct import_sink *sink);

void import_free(struct import **import);
#define AUTO_IMPORT CLEANUP(import_free)
