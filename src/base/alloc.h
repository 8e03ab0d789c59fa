/* alloc.h: allocators that never return NULL, and scopes that release what they hold. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* These abort when memory runs out; the supervisor then restarts the role. */
void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) NEVER_NULL PRINTF_LIKE(1, 2);
char *xvasprintf(const char *format, va_list args) NEVER_NULL PRINTF_LIKE(1, 0);

/* Frees *field and puts a copy of text, which may be NULL, in its place. */
void replace_string(char **field, const char *text);

/* Moves ownership out of a variable, leaving NULL or -1 behind. */
#define take_ptr(variable)                           \
    ({                                               \
        __typeof__(*(variable)) taken = *(variable); \
        *(variable) = NULL;                          \
        taken;                                       \
    })

static inline int take_fd(int *variable)
{
    int fd = *variable;
    *variable = -1;
    return fd;
}

static inline void free_variable(void *variable)
{
    free(*(void **)variable);
}

/* Closes *fd unless it is negative, and leaves -1 behind. Keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(take_fd(fd));
    errno = saved;
}

#define AUTO_FREE CLEANUP(free_variable)
#define AUTO_CLOSE CLEANUP(close_fd)
