/* kubernetes.h: bytes as Kubernetes objects hold them. */
#pragma once

#include "compat/foreign.h"

/* Appends what the field's base64, which may be broken into lines, stands for. False after a fault.
 */
bool field_base64(struct field *from, const char *path, struct buffer *out);

/* The text of one key of a Secret, which lasts as long as the import. NULL if there is none, as
 * for any Secret that is only stored. */
const char *kubernetes_secret_value(const struct foreign *secret, const char *key);
