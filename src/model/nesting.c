#include "model/nesting.h"

int nesting_depth(const json_t *value)
{
    int deepest = 0;
    for (size_t i = 0; i < json_array_size(value); i++) {
        int depth = nesting_depth(json_array_get(value, i));
        deepest = MAX(deepest, depth);
    }
    const char *key;
    const json_t *member;
    json_object_foreach((json_t *)value, key, member) {
        int depth = nesting_depth(member);
        deepest = MAX(deepest, depth);
    }
    return deepest + (json_is_array(value) || json_is_object(value));
}
