#include "native/arena.h"

#include <stdalign.h>

enum { BLOCK_SIZE = KIB };

static void *keep(struct arena *arena, void *block)
{
    buffer_append(&arena->blocks, (struct slice){(const char *)&block, sizeof block});
    return block;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size = roundup(MAX(size, 1), alignof(max_align_t));
    if (size > arena->spare_size) {
        arena->spare_size = MAX(size, (size_t)BLOCK_SIZE);
        arena->spare = keep(arena, xmalloc(arena->spare_size));
    }
    void *memory = arena->spare;
    arena->spare += size;
    arena->spare_size -= size;
    return memory;
}

char *arena_copy(struct arena *arena, struct slice bytes)
{
    if (!bytes.data)
        return NULL;
    char *copy = arena_allocate(arena, bytes.length + 1);
    memcpy(copy, bytes.data, bytes.length);
    copy[bytes.length] = '\0';
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    return arena_copy(arena, slice_of(text));
}

char *arena_adopt(struct arena *arena, struct buffer *buffer)
{
    return keep(arena, buffer_take(buffer));
}

void arena_release(struct arena *arena)
{
    void **blocks = (void **)arena->blocks.data;
    for (size_t i = 0; i < arena->blocks.length / sizeof *blocks; i++)
        free(blocks[i]);
    buffer_release(&arena->blocks);
    *arena = (struct arena){0};
}
