/* name.h: what things may be called. Each check returns 0, or -EINVAL with the rule in err. */
#pragma once

#include "base/error.h"

#define API_VERSION "kaon/v1"
#define DEFAULT_NAMESPACE "default"

/* Marks a Trigger that is deleted along with the Function that the value names. */
#define ANNOTATION_ROUTE_OF "kaon/route-of"

enum { NAME_LONGEST = 63 };

/* Of an object or a namespace. */
int name_check(const char *text, struct error *err);

/* The nearest thing to text that passes that, which the caller frees; or NULL. */
char *name_nearest(const char *text);

/* NAME or NAME@REVISION. */
int name_check_target(const char *text, struct error *err);

/* Of a topic of the built-in queue. */
int name_check_topic(const char *text, struct error *err);

/* The key of a label or an annotation. */
int name_check_label(const char *text, struct error *err);

/* Of an environment variable. */
int name_check_variable(const char *text, struct error *err);

/* Of a file, with no folder in it. */
int name_check_file(const char *text, struct error *err);
