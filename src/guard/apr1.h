/* apr1.h: the hash that `htpasswd` writes by default, which libcrypt does not know. */
#pragma once

#include "base/slice.h"

#define APR1_PREFIX "$apr1$"

/* setting starts with APR1_PREFIX and a salt. The caller frees the result, which is NULL if OpenSSL
 * has no MD5. */
char *apr1_hash(struct slice password, struct slice setting);
