#include "base/error.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

static void compose(struct error *err, const char *cause, const char *format, va_list args)
    PRINTF_LIKE(3, 0);

/* Builds the text apart first, since cause and args may point into err. */
static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
    AUTO_FREE char *context = xvasprintf(format, args);
    AUTO_FREE char *whole = cause ? xasprintf("%s: %s", context, cause) : NULL;
    text_copy(err->message, sizeof err->message, whole ? whole : context);
}

int error_set(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, strerror(-code), format, args);
    va_end(args);
    return code;
}

int error_say(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
    return code;
}

int error_wrap(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->message, format, args);
    va_end(args);
    return code;
}
