/* array.h: arrays that grow. All zeros is an empty one. The owner frees items. */
#pragma once

#include "base/alloc.h"

#define ARRAY_OF(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define ARRAY_APPEND(array, item)                                                                 \
    do {                                                                                          \
        if ((array)->count == (array)->capacity) {                                                \
            (array)->capacity = MAX(2 * (array)->capacity, 16);                                   \
            (array)->items = xrealloc((array)->items, (array)->capacity, sizeof *(array)->items); \
        }                                                                                         \
        (array)->items[(array)->count++] = (item);                                                \
    } while (0)
