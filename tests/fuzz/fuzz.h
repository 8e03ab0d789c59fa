/* fuzz.h: what a fuzz target is. Each is linked with libFuzzer to search, or with replay.c to be
 * a test. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* Gives any bytes to a parser, and aborts if it breaks a promise. True if it took them as valid. */
bool fuzz_target(struct slice input);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define REQUIRE_SAME(a, b) fuzz_require_same(__FILE__, __LINE__, a, b)

/* For a function that meson.build wraps: the name of its stand-in, and of the function itself. */
#define WRAPPER(function) __asm__("__wrap_" #function)
#define REAL(function) __asm__("__real_" #function)

_Noreturn static inline void fuzz_fail(const char *file, int line, const char *promise)
{
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

static inline void fuzz_require_same(const char *file, int line, struct slice a, struct slice b)
{
    if (slice_equal(a, b))
        return;
    fprintf(stderr, "one:   %.*s\nother: %.*s\n", SLICE_ARGS(a), SLICE_ARGS(b));
    fuzz_fail(file, line, "the two are the same");
}

/* The next line of *rest, which the caller frees. */
static inline char *fuzz_take_line(struct slice *rest)
{
    struct slice line = slice_split(rest, '\n');
    return xstrndup(line.length ? line.data : "", line.length);
}

/* Cuts an input into pieces, as a network would. The same input is always cut the same way. */
struct cutter {
    struct slice rest;
    bool cuts;
    unsigned seed;
};

static inline struct cutter cutter_whole(struct slice input)
{
    return (struct cutter){.rest = input};
}

static inline struct cutter cutter_in_pieces(struct slice input)
{
    struct cutter cutter = {.rest = input, .cuts = true};
    for (size_t i = 0; i < input.length; i++)
        cutter.seed = cutter.seed * 31 + (unsigned char)input.data[i];
    return cutter;
}

/* False when none is left. Small pieces are the likeliest. */
static inline bool cutter_next(struct cutter *cutter, struct slice *ret)
{
    *ret = cutter->rest;
    if (cutter->cuts) {
        size_t longest = (size_t)1 << rand_r(&cutter->seed) % 8;
        size_t length = 1 + (size_t)rand_r(&cutter->seed) % longest;
        ret->length = MIN(ret->length, length);
    }
    cutter->rest = slice_skip(cutter->rest, ret->length);
    return ret->length > 0;
}
