/* trigger_type.h: what a TriggerType demands of its triggers. */
#pragma once

#include "model/schema.h"

/* The one type that is served by the routers, and whose triggers have no events to deliver. */
#define TRIGGER_TYPE_HTTP "http"

/* Both objects have passed kind_check_object. Tidies the trigger's config in place; or -EINVAL. */
int trigger_type_check(const json_t *type, json_t *trigger, struct fault *fault);
