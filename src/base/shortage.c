#include "base/shortage.h"

#include <errno.h>
#include <jansson.h>

#include "base/alloc.h"

bool shortage_is_cause(int code)
{
    return code == -EMFILE || code == -ENFILE || code == -ENOMEM || code == -ENOBUFS;
}

void shortage_guard_json(void)
{
    json_set_alloc_funcs(xmalloc, free);
}
