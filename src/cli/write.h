/* write.h: changing one object in part, as the commands that "create or update" do. */
#pragma once

#include "cli/session.h"
#include "model/patch.h"

/* A merge patch that so far only names its object. */
json_t *patch_new(struct reference reference);

/* Splits KEY=VALUE at its first sign. False if there is none, or no key. */
bool pair_split(const char *word, struct slice *ret_key, const char **ret_value);

enum write_mode { WRITE_FOR_REAL, WRITE_DRY_RUN };

/* Applies the patch, creating the object if need be. ret may be NULL; the caller owns *ret. */
int write_patch(struct session *session, const json_t *patch, enum write_mode mode, json_t **ret,
                struct error *err);

/* "created", "updated" or "unchanged", from the object before a write, or NULL, and after it. */
const char *write_effect(const json_t *before, const json_t *after);
