/* kubernetes.h: bytes as Kubernetes objects hold them. */
#pragma once

#include "compat/field.h"

/* Appends what the field's base64, which may be broken into lines, stands for. False after a fault.
 */
bool field_base64(struct field *from, const char *path, struct buffer *out);
