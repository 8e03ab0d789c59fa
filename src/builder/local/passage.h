/* passage.h: brings the files of the machine's settings to where a step looks for them. Blocks. */
#pragma once

#include "builder/local/workspace.h"

/* Copies some into the workspace, and adds the others to what it shows and grafts. */
int passage_open(struct workspace *workspace, const struct inheritance *inheritance,
                 struct error *err);
