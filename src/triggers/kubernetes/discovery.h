/* discovery.h: finds the collection that a trigger's config means. Pure; the caller frees paths. */
#pragma once

#include "base/json.h"

/* Where Kubernetes lists the resources of the config's apiVersion. */
char *discovery_path(const json_t *config);

/* From that list, the collection's path with the config's selectors. */
int discovery_find(const json_t *config, const json_t *listing, char **ret, struct error *err);
