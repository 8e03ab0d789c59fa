/* logins.h: the servers that `kaon login` keeps, and which server a command is for.
 *
 *   {"current": NAME, "servers": {NAME: {"url", "token", "caFile", "namespace"}}}
 */
#pragma once

#include "base/json.h"
#include "cli/command.h"

#define LOGIN_LOCAL "local" /* stands for the server on the data folder */

/* An absent file is an empty one. The caller owns *ret. */
int logins_read(json_t **ret, struct error *err);
int logins_write(const json_t *logins, struct error *err);

/* Lends a kept server. */
int logins_find(const json_t *logins, const char *name, json_t **ret, struct error *err);

/* Gives the server that flags, variables or the current login name, in the form of a kept one, with
 * its name if it has one. *ret, which the caller owns, is NULL for the local server. */
int logins_choose(const struct arguments *arguments, json_t **ret, struct error *err);
