/* error.h: errors that gather context on their way up.
 *
 * A function that can fail returns 0 or a negative errno and fills a struct error. Whoever handles
 * the error reports it, once. Each call here returns its code, so that it can end a function. */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
    char message[1024];
};

/* For a failed system call: "open bundle x: No such file or directory". */
int error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* For a fault that the message explains by itself: no errno text is added. */
int error_say(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "context: " before the message that err already holds. */
int error_wrap(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
