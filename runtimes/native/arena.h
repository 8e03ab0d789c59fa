/* arena.h: memory that lasts until the end of a call. All zeros is an empty arena. */
#pragma once

#include "base/buffer.h"

struct arena {
    struct buffer blocks; /* of pointers */
    char *spare;
    size_t spare_size;
};

void *arena_allocate(struct arena *arena, size_t size) NEVER_NULL;

/* A C string of those bytes. NULL if their data is. */
char *arena_copy(struct arena *arena, struct slice bytes);

char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;

/* Takes over the buffer's memory, and returns it as a C string. */
char *arena_adopt(struct arena *arena, struct buffer *buffer) NEVER_NULL;

/* Frees everything, and leaves an empty arena. */
void arena_release(struct arena *arena);
#define AUTO_ARENA CLEANUP(arena_release)
