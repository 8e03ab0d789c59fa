#include "pod/port.h"

#include "base/net.h"
#include "model/pod_setup.h"

static int listen_at(const char *host, enum pod_port port, int *ret_fd, struct error *err)
{
    AUTO_FREE char *address =
        strchr(host, ':') ? xasprintf("[%s]:%d", host, port) : xasprintf("%s:%d", host, port);
    return net_listen(address, ret_fd, err);
}

int port_listen(enum pod_port port, int *ret_fd, struct error *err)
{
    const char *own = getenv(POD_VARIABLE_IP);
    if (own)
        return listen_at(own, port, ret_fd, err);

    /* The first takes both families, but a kernel may lack IPv6. */
    int r = listen_at("::", port, ret_fd, err);
    return r < 0 ? listen_at("0.0.0.0", port, ret_fd, err) : 0;
}
