/* port.h: the sockets on which a pod is reached. */
#pragma once

#include "base/error.h"
#include "model/pod.h"

/* On the pod's address if the environment names it, and otherwise on all. */
int port_listen(enum pod_port port, int *ret_fd, struct error *err);
