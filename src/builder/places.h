/* places.h: the folders of a step, as the step sees them. Pure. */
#pragma once

#include "builder/driver.h"

struct places {
    const char *root;  /* the working folder */
    const char *build; /* holds home and inputs */
    const char *cache, *tmp;
};

/* In a sandbox, and in a pod. */
extern const struct places places_isolated;

/* All of the step's variables. The caller owns them. */
json_t *places_variables(const struct places *places, const struct step_order *order);

/* Whether a file or folder that the administrator's settings name may be shown to a step. */
bool places_may_show(const struct role *role, const char *path);

/* The most bytes of disk that one step may take. */
int64_t places_disk_limit(const struct settings *settings);
