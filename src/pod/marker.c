#include "pod/marker.h"

#include <fcntl.h>

#include "model/pod_setup.h"

int marker_leave(struct error *err)
{
    AUTO_FREE char *path = pod_path(POD_STATE "/begun");
    AUTO_CLOSE int marker = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (marker < 0 && errno == EEXIST)
        return error_say(err, -EALREADY, "the pod's gate has been restarted");
    return marker < 0 ? error_set(err, -errno, "create %s", path) : 0;
}
