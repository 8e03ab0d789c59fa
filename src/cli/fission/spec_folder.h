/* spec_folder.h: the folder in which Fission's users keep their objects as YAML. */
#pragma once

#include "cli/foreign/command.h"

/* From --specdir, or the usual one. */
const char *spec_folder_of(const struct arguments *arguments);

/* All that it declares, as an array that the caller owns. Fission's keys match in any case, so they
 * are all in lower case here. -ENOENT if there is no such folder. */
int spec_folder_read(const char *folder, json_t **ret, struct error *err);

/* Adds the array of objects to the named file in it, and says so. */
int spec_folder_append(const char *folder, const char *file, const json_t *objects,
                       struct error *err);

/* A number that changes when anything at or below path does. */
uint64_t spec_folder_stamp(const char *path);

/* The same for the files that the folder's specs, which may be NULL, upload. */
uint64_t spec_folder_stamp_uploads(const char *folder, const json_t *specs);
