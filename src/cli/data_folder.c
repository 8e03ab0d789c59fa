#include "cli/data_folder.h"

#include <pwd.h>

#include "base/alloc.h"

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int data_folder_find(const struct arguments *arguments, char **ret, struct error *err)
{
    const char *named = arguments_value(arguments, "data", environment_value("KAON_DATA"));
    if (named && !*named)
        return usage_error(err, "--data needs a folder");
    if (named) {
        *ret = xstrdup(named);
        return 0;
    }
    const char *home = environment_value("HOME");
    const struct passwd *account = home ? NULL : getpwuid(getuid());
    if (!home && !account)
        return error_say(err, -ENOENT, "there is no home folder: name a data folder in $KAON_DATA");
    *ret = xasprintf("%s/.local/share/kaon", home ? home : account->pw_dir);
    return 0;
}
