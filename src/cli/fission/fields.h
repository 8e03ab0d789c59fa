/* fields.h: from flags to the fields of a Fission object.
 *
 * A flag that names a field needs no code. What help calls its value tells how that is read: N and
 * SECONDS are whole numbers; MILLICORES and MIB become quantities; KEY=VALUE makes a map,
 * NAME=VALUE a list of variables, and OBJECT a list of references. Anything else is text. */
#pragma once

#include "cli/fission/errand.h"

/* Those of a container's resources, and those of an object's labels and annotations. */
extern const struct foreign_flag resource_flags[], metadata_flags[];

/* Sets the field of each flag that was given. A list or a map replaces the one that was there. */
int fields_apply(const struct errand *errand, json_t *object, struct error *err);

/* Reads a whole number, from 0, that was given for the named flag. */
int fields_read_number(const char *name, const char *text, int64_t *ret, struct error *err);

/* The values of --method in upper case, as an array that the caller owns; ["GET"] without any. */
int fields_read_methods(const struct arguments *arguments, json_t **ret, struct error *err);
