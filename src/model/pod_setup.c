#include "model/pod_setup.h"

char *pod_path(const char *path)
{
    return xasprintf("%s%s", getenv(POD_VARIABLE_ROOT) ?: "", path);
}

int pod_setup_read(json_t **ret, struct error *err)
{
    const char *part = getenv(POD_VARIABLE_SETUP);
    if (!part)
        return error_say(err, -EINVAL, POD_VARIABLE_SETUP " is not set");

    AUTO_BUFFER struct buffer text = {0};
    for (int number = 2; part; number++) {
        buffer_append(&text, slice_of(part));
        AUTO_FREE char *name = xasprintf(POD_VARIABLE_SETUP "_%d", number);
        part = getenv(name);
    }
    int r = json_parse(buffer_slice(&text), ret, err);
    return r < 0 ? error_wrap(err, r, "read " POD_VARIABLE_SETUP) : 0;
}
