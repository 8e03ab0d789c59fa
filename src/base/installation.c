#include "base/installation.h"

#include <libgen.h>
#include <limits.h>

#include "base/alloc.h"

char *installation_path(const char *name)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return xstrdup(name);

    char *folder = dirname(program);
    AUTO_FREE char *beside = xasprintf("%s/%s", folder, name);
    if (access(beside, F_OK) == 0)
        return take_ptr(&beside);
    return xasprintf("%s/lib/kaon/%s", dirname(folder), name);
}
