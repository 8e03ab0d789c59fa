/* census.h: which objects of a collection are known, and at what version, so that a new list can be
 * told apart into what is new, what changed and what went. All zeros is an empty census. */
#pragma once

#include "base/json.h"
#include "base/map.h"

struct census {
    struct map objects; /* by NAMESPACE/NAME */
    uint64_t round;
};

enum census_verdict { CENSUS_NEW, CENSUS_CHANGED, CENSUS_SAME };

/* Is lent an object that has only metadata's namespace, name and uid. */
typedef void census_gone_fn(json_t *remains, void *arg);

/* Notes an object. If it has taken the name of another, gone is first told of that one. */
enum census_verdict census_put(struct census *census, const json_t *object, census_gone_fn *gone,
                               void *arg);
void census_remove(struct census *census, const json_t *object);

/* Whatever is not put between these two has gone. */
void census_begin_round(struct census *census);
void census_end_round(struct census *census, census_gone_fn *gone, void *arg);

void census_release(struct census *census);
