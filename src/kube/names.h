/* names.h: Kaon's names in Kubernetes's objects, whose rules are stricter. Pure. */
#pragma once

#include "base/json.h"

/* A label's value, which must begin and end with a letter or a digit. There, _ becomes U and -
 * becomes D. No name has capitals, so no two share a value. The caller owns it. */
json_t *kube_label_of(const char *name);

/* Puts - in place of all that a DNS label cannot have. Names that differed may then be equal. */
void kube_mend_name(char *name);
