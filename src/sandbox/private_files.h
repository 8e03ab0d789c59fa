/* private_files.h: writes a function's secrets and configs. Blocks. */
#pragma once

#include "base/json.h"

enum privacy {
    PRIVATE_TO_USER, /* whoever writes them reads them */
    PRIVATE_TO_POD,  /* another user reads them, from a volume that only the pod has */
};

/* files maps each path below folder to its contents in base64. It may be NULL. */
int private_files_write(int folder, json_t *files, enum privacy privacy, struct error *err);
