/* selector.h: picks objects by their labels.
 *
 * A selector is terms between commas, all of which must hold: KEY=VALUE, KEY!=VALUE, KEY (has the
 * label) or !KEY. The empty selector picks everything. */
#pragma once

#include "base/json.h"

int selector_check(const char *selector, struct error *err);

/* labels is an object of strings, or NULL. */
bool selector_matches(const char *selector, const json_t *labels);
