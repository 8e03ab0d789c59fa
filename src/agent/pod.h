/* pod.h: the agent as the first process of a pod's container, in a stock image. Kubernetes has made
 * the sandbox, and the gate in the pod's other container stands for the executor. */
#pragma once

/* Returns the exit status. */
int pod_run(void);
