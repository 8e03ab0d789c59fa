/* passwords.h: the users of a route with basic authentication.
 *
 * A password's hash is slow on purpose, so checking has two parts. passwords_recall is quick, and
 * knows the passwords that were right before. For any other, the caller runs password_matches on
 * another thread and reports a match with passwords_remember. */
#pragma once

#include "base/json.h"

enum { PASSWORD_LONGEST = 255 }; /* as for htpasswd; some hashes take its square in time */

struct passwords;

/* values has an htpasswd file as auth or htpasswd; or else username and password; or else each
 * user's password or hash. No error quotes one. The caller owns *ret. */
int passwords_parse(const json_t *values, struct passwords **ret, struct error *err);

/* Accepts NULL. */
void passwords_free(struct passwords *passwords);

/* True if the password is known to be right. Otherwise *ret_hash lends the hash to try, or is NULL
 * if it is known to be wrong. An unknown user gets another's hash, so as to take as long. */
bool passwords_recall(const struct passwords *passwords, struct slice user, struct slice password,
                      const char **ret_hash);

/* Does nothing unless the user has that hash. */
void passwords_remember(struct passwords *passwords, struct slice user, struct slice password,
                        const char *hash);

/* Blocks, and is for any thread. */
bool password_matches(const char *password, const char *hash);
