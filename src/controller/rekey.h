/* rekey.h: brings one stored object over from the keyring's other keys to its present ones. */
#pragma once

#include "controller/keyring.h"

/* Appends the new value for a key of the store and returns true; or false if there is nothing to
 * change. What the other key did not sign, or does not open, stays as it is. */
bool rekey_value(const struct keyring *keyring, const char *key, struct slice value,
                 struct buffer *out);
