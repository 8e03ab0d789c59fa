/* pod_setup.h: what our programs in a pod learn from their environment. */
#pragma once

#include "base/json.h"
#include "model/pod.h"

/* Outside a pod: a folder that stands for the root, and the one address to listen on. */
#define POD_VARIABLE_ROOT "KAON_POD_ROOT"
#define POD_VARIABLE_IP "KAON_POD_IP"

#define POD_AGENT_SOCKET POD_SHARED "/agent.sock"
#define POD_CALL_SOCKET POD_SHARED "/call.sock"
#define POD_CALL_TOKEN POD_SHARED "/call.token" /* for a ready-made image */

/* Where one of the paths of pod.h is. The caller frees the result. */
char *pod_path(const char *path);

/* The object in KAON_SETUP. The kernel limits a variable's length, so its text may go on in
 * KAON_SETUP_2, KAON_SETUP_3 and so on. The caller owns *ret. */
int pod_setup_read(json_t **ret, struct error *err);
