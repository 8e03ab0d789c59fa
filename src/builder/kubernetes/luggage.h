/* luggage.h: the files of the builder's own settings that a step takes along to its pod. Blocks. */
#pragma once

#include "builder/driver.h"

struct luggage {
    int bundle; /* holds POD_WORK_HOME and POD_WORK_PASSED; -1 if there is nothing to take */
    struct digest digest;
    json_t *paths; /* an array of {path, isFolder}: where the step finds each of those passed */
};

/* Leaves behind whatever would show a credential of ours or hide the image's programs. The caller
 * releases *luggage, whatever the result. */
int luggage_pack(struct luggage *luggage, const struct role *role,
                 const struct inheritance *inheritance, struct error *err);

void luggage_release(struct luggage *luggage);
