/* image.h: the tenant of a pod that runs a ready-made image. See docs/images.md. */
#pragma once

#include "pod/tenant.h"

extern const struct tenant_ops image_tenant;
