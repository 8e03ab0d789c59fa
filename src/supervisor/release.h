/* release.h: one installed version of Kaon, and what it was told to serve.
 *
 * Its programs are held open, so a role that restarts is of the supervisor's release, whatever has
 * become of the files. */
#pragma once

#include "supervisor/handover.h"
#include "supervisor/supervisor.h"

struct release {
    json_t *order;           /* NULL if there is no release */
    int program, supervisor; /* kaon and kaon-supervisor */
};

/* The running program's, after chroot_make_real if it makes sandboxes. The caller closes *ret. */
int release_open(const struct supervisor_options *options, struct release *ret, struct error *err);

/* Borrows from the release. */
struct supervisor_options release_options(const struct release *release);
bool release_is_isolated(const struct release *release);
const char *release_version(const struct release *release);

/* Where the program was found, with no link resolved, and the folder in which it was started. */
const char *release_path(const struct release *release);
const char *release_folder(const struct release *release);

/* A release that has been found later is looked for in the same place as the first. */
void release_inherit_place(struct release *release, const struct release *earlier);

/* No release is saved as null. */
json_t *release_save(const struct release *release, struct handover *handover);
struct release release_restore(const json_t *saved);

/* Accepts no release. */
void release_close(struct release *release);
