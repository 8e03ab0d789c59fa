/* kubeless.h: what Kubeless's command line and the translators of its objects both know. */
#pragma once

#include "base/slice.h"

#define KUBELESS "kubeless" /* as a platform, a style and a label */
#define KUBELESS_API_VERSION "kubeless.io/v1beta1"

/* The types of an event's data: a JSON object, and anything else. */
#define KUBELESS_OBJECT_TYPE "application/json"
#define KUBELESS_OTHER_TYPE "application/x-www-form-urlencoded"

/* What stands before the dot of MODULE.FUNCTION. */
static inline struct slice kubeless_module(const char *handler)
{
    return (struct slice){handler, strcspn(handler, ".")};
}

/* Whether a Function's deps are saved under this name in some language. */
bool kubeless_is_deps_file(const char *name);
