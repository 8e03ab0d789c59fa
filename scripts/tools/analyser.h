/* analyser.h: clang-tidy reads this before each file.
 *
 * It cannot see that the error functions return a negative code. Untold, it follows every failure
 * as if it were a success, and finds the outputs unset. */
#pragma once

#include "base/error.h"

static inline int analyser_failure(int code)
{
    return code < 0 ? code : -1;
}

#define error_set(...) analyser_failure(error_set(__VA_ARGS__))
#define error_say(...) analyser_failure(error_say(__VA_ARGS__))
#define error_wrap(...) analyser_failure(error_wrap(__VA_ARGS__))
