/* code.h: a function's files, packed here so that the server is sent only what it lacks. */
#pragma once

#include "base/digest.h"
#include "base/map.h"
#include "bundle/bundle.h"
#include "cli/session.h"

struct code {
    const char *namespace; /* borrowed */
    char *path;
    json_t *parts; /* what it is packed from instead of path, which then only describes it */
    char *rules;   /* what was ignored, beside what the source itself says */
    struct digest digest;
    struct map files; /* every path in the bundle, as a set */
    bool has_program;
    char *package_main; /* what package.json names, or NULL */
    int bundle;         /* may be closed to spare descriptors; an upload then packs again */
    bool on_server;
};

/* The server's limits, so that too much is refused before it is sent. */
int code_limits(struct session *session, struct bundle_limits *ret, struct error *err);

/* Packs a file, folder or archive, and asks whether the server has it. rules is as for
 * bundle_pack. The caller frees *ret. */
int code_pack(struct session *session, const char *namespace, const char *path, const char *rules,
              struct code **ret, struct error *err);

/* The same for a Function's source.parts, which must have passed the schema. */
int code_pack_parts(struct session *session, const char *namespace, const json_t *parts,
                    struct code **ret, struct error *err);

/* The same for one file with this name and text. */
int code_pack_text(struct session *session, const char *name, const char *text, struct code **ret,
                   struct error *err);

/* The name of its only file; NULL if it has several. */
const char *code_lone_file(const struct code *code);

/* Does nothing if it is there already. */
int code_upload(struct session *session, struct code *code, struct error *err);

void code_free(struct code **code);
#define AUTO_CODE CLEANUP(code_free)

/* A valid function name from a path's base name: "My Func.py" gives "my-func". NULL if nothing is
 * left of it. The caller frees it. */
char *code_name(const char *path);
