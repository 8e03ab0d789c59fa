/* credentials.h: the values of a trigger's Secret, kept up to date. */
#pragma once

#include "client/client.h"

struct credentials;

/* Copies the names. Calls changed whenever a read has ended, never before returning. */
struct credentials *credentials_new(struct client *client, const char *namespace, const char *name,
                                    const char *trigger, void (*changed)(void *arg), void *arg);

/* The rest accept NULL. */

const char *credentials_name(const struct credentials *credentials);

/* The Secret has changed. */
void credentials_reload(struct credentials *credentials);

/* Borrows the text of each key. NULL until they have been read, and while there is no such Secret.
 */
json_t *credentials_values(const struct credentials *credentials);

/* Why there are no values; NULL if there are, or may yet be. */
const char *credentials_fault(const struct credentials *credentials);

void credentials_free(struct credentials *credentials);
