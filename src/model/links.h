/* links.h: other paths at which a container has its code, libraries, secrets or configs. Pure.
 *
 * A link under /secrets or /configs comes with those files, to any container. The others are made
 * with the container, so only functions that have the same ones share a pool. */
#pragma once

#include "model/revision.h"
#include "model/schema.h"

/* The schema of a field that maps paths to targets. */
#define SPEC_LINKS(name)                                                          \
    {                                                                             \
        name, SCHEMA_MAP, .check_key = links_check_path, .item = &links_a_target, \
                          .check = links_check                                    \
    }
extern const struct schema links_a_target;
int links_check(json_t *links, struct fault *fault);

/* Each returns 0, or -EINVAL with the rule in err. The second is for a folder that links go in. */
int links_check_path(const char *path, struct error *err);
int links_check_folder(const char *path, struct error *err);

/* Those that the revision's containers are made with: its own, and its style's that these leave
 * room for. NULL if there are none. The caller owns the result. */
json_t *links_of_container(const json_t *runtime, const struct revision *revision);

/* Whether such links are only a style's, so that a pool with them is of use to other functions. */
bool links_are_common(const json_t *runtime, const json_t *links);

/* files maps the paths of the revision's secrets and configs, without the first slash, to their
 * contents. Adds each again wherever a link under /secrets or /configs shows it. */
int links_add_files(const json_t *runtime, const struct revision *revision, json_t *files,
                    struct error *err);
