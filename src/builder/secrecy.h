/* secrecy.h: the values that must not leave a build, in its log or in its output.
 *
 * Masking a harmless value costs little, so nearly all are masked. Refusing an output for one would
 * stop an honest build, so only a value that cannot be there by chance is forbidden. All zeros has
 * no values. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"

struct secrecy {
    struct map masked;    /* a set; none holds a line end */
    struct map forbidden; /* to where each came from */
};

/* Adds one value of a secret. origin is for messages: `the key TOKEN of the secret "pypi"`. */
void secrecy_add_secret(struct secrecy *secrecy, const char *origin, const char *key,
                        struct slice value);

/* Adds the credentials that a variable holds, or, if name is NULL, a file. */
void secrecy_add_setting(struct secrecy *secrecy, const char *origin, const char *name,
                         struct slice text);

/* Appends text, with *** for each run of masked values. */
void secrecy_mask(const struct secrecy *secrecy, struct slice text, struct buffer *out);

/* How much of text can be masked by itself, whatever follows it. */
size_t secrecy_settled_length(const struct secrecy *secrecy, struct slice text);

/* -EPERM, naming the file and the origin, if the bundle holds a forbidden value. Blocks. */
int secrecy_check_bundle(const struct secrecy *secrecy, int bundle, struct error *err);

void secrecy_release(struct secrecy *secrecy);
