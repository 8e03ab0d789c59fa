#include "model/patterns.h"

#include <fnmatch.h>

bool patterns_match(const json_t *patterns, const char *text)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (fnmatch(json_text_at(json_array_get(patterns, i), "", ""), text, 0) == 0)
            return true;
    return false;
}

bool patterns_match_any_case(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
