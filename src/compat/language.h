/* language.h: which Runtime stands in for another platform's runtime or image. */
#pragma once

#include "compat/foreign.h"

struct language {
    const char *runtime;   /* its name here; NULL if there is none */
    const char *extension; /* of a lone file, with its dot; may be "" */
};

/* hint holds a name such as "python3.7", or an image such as "fission/node-env-16". alias, which
 * may be NULL, is another name under which --runtime-for may speak of it. Gives a notice if hint
 * names a version, and a fault if nothing that has the style fits. */
struct language language_find(struct field *hint, const char *alias, const char *style);

/* The same, but where the name says nothing there is no fault, and so no runtime. */
struct language language_guess(struct field *hint, const char *alias, const char *style);

/* The runtime that --runtime-for names for it, or NULL. */
const char *language_override(struct field *hint, const char *alias);

/* For a runtime that has been chosen already. from is any object of the import. */
struct language language_of_runtime(const struct foreign *from, const char *runtime);
