/* archives.h: the flags that give a Package its code. */
#pragma once

#include "cli/fission/errand.h"

extern const struct foreign_flag archive_flags[];

/* Whether any of them names code. */
bool archives_are_given(const struct arguments *arguments);

/* Makes package what those flags and --env ask, and adds to errand the ArchiveUploadSpecs that it
 * then cites. Fails if that leaves it without code. */
int archives_apply(struct errand *errand, json_t *package, struct error *err);
