/* handover.h: a JSON document and some descriptors, carried across an exec.
 *
 *   {"version": 1, "release": ...}                       from `kaon serve`
 *   {"version": 1, "release": ..., "previous": ...,      from the supervisor of another release
 *    "premises": ..., "sandboxes": ..., "roles": ..., "crew": ..., "terminal": ...}
 *
 * Two releases share this format, in both directions: the later one reads it to take over, and
 * writes it to fall back. So members may be added, but any other change needs a new version. */
#pragma once

#include "base/json.h"

enum { HANDOVER_VERSION = 1 };

/* All zeros is an empty one. */
struct handover {
    int *fds;
    size_t fd_count;
};

/* Has fd stay open across the exec. Returns what stands for it in the document: null for -1. */
json_t *handover_pass(struct handover *handover, int fd);

/* The descriptor that was passed at this path, or -1. The caller owns it. */
int handover_take(const json_t *root, const char *path);

/* Becomes the program that is open as program. Returns only if it cannot, with nothing changed. */
int handover_exec(struct handover *handover, json_t *document, int program, char *const *argv,
                  struct error *err);
void handover_release(struct handover *handover);

/* The other side. The caller owns *ret. */
int handover_receive(json_t **ret, struct error *err);
