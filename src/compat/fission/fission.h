/* fission.h: what the translators of Fission's kinds share. */
#pragma once

#include "compat/draft.h"
#include "compat/language.h"

#define FISSION_STYLE "fission"

void fission_translate_deployment(struct foreign *config);
void fission_translate_archive(struct foreign *archive);
void fission_translate_environment(struct foreign *foreign);
void fission_translate_package(struct foreign *package);
void fission_translate_function(struct foreign *function);
void fission_translate_route(struct foreign *trigger);
void fission_translate_timer(struct foreign *trigger);
void fission_translate_watch(struct foreign *trigger);
void fission_translate_queue(struct foreign *trigger);

bool fission_function_is_affected(struct foreign *function);

/* What a {name, namespace} refers to, there or else in its owner's namespace; or NULL. */
struct foreign *fission_follow(struct field *reference, const char *kind);

/* Specs */

/* Fills the array parts with what an ArchiveUploadSpec includes. False after a fault. */
bool fission_archive_match(struct foreign *archive, json_t *parts);

/* The ArchiveUploadSpec that a Package means by that name, or NULL. */
struct foreign *fission_archive_find(const struct foreign *package, const char *name);

/* Environments */

/* What runs the functions of an environment. */
struct fission_environment {
    struct foreign *foreign; /* NULL if only its name is known */
    struct language language;
    const char *style;
    bool own_image; /* the runtime is one that was made of it */
    int64_t version;
    bool keeps_archive;
};

/* With no runtime if the reference leads nowhere and its name says nothing. */
struct fission_environment fission_environment_of(struct field *reference);

/* Gives a function the environment's variables, limits and mounts. */
void fission_environment_furnish(const struct fission_environment *environment,
                                 struct draft *function);

/* The same for a build. */
void fission_environment_furnish_build(const struct fission_environment *environment,
                                       struct draft *function);

bool fission_environment_has_changed(struct foreign *environment);

/* Packages */

/* Gives a function the package's source, and says how that is built. */
void fission_package_furnish(struct foreign *package, const struct fission_environment *environment,
                             struct draft *function, struct field *cause);

/* Whether it holds sources to build, rather than what is ready to run. */
bool fission_package_is_built(struct foreign *package);

/* Whether it is known to hold a folder or an archive, rather than one file. */
bool fission_package_is_tree(struct foreign *package);

/* Makes the command in that field, if there is one, the function's. */
void fission_set_build_command(struct field *command, struct draft *function);

/* Triggers */

/* Moves a trigger to its function, if that was given with no namespace and is not in its own. */
void fission_trigger_settle(struct foreign *trigger);

/* Starts a Trigger of that type, which calls what spec.functionref names. */
struct draft *fission_trigger_new(struct foreign *trigger, const char *type);

/* Sends a header with each event. NULL sends none, and braces in text stay as they are. */
void fission_trigger_add_header(struct draft *trigger, const char *name, const char *text,
                                struct field *cause);

/* A URL's path in a field as a route has it here, which the caller frees. */
char *fission_route_path(struct field *url, bool is_prefix);
