/* credentials.h: recognises passwords and tokens among a machine's settings. */
#pragma once

#include "base/slice.h"

typedef void credentials_found_fn(struct slice credential, void *arg);

/* Whether a variable or a key of this name holds one: NPM_TOKEN, _auth, proxyPassword. */
bool credentials_go_by(struct slice name);

/* Finds those in URLs, NAME=VALUE and NAME: VALUE pairs, XML elements and .netrc entries. */
void credentials_find(struct slice text, credentials_found_fn *found, void *arg);
