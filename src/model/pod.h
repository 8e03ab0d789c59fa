/* pod.h: the fixed shape of a function's pod and of a build's, on which the roles that make such
 * pods and the agent inside them agree. docs/pods.md has the protocol. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pod_port {
    POD_PORT_CALLS = 8471,   /* named http-calls */
    POD_PORT_CONTROL = 8472, /* named tcp-control */
    POD_PORT_HOOKS = 8473,   /* for the kubelet, beside a ready-made image */
};

static inline bool pod_port_is_ours(int64_t port)
{
    return port >= POD_PORT_CALLS && port <= POD_PORT_HOOKS;
}

#define POD_HOOK_ADMITTED "/admitted"

#define POD_PROTOCOL "kaon-pod.v1"

/* In Kaon's own image. */
#define POD_PROGRAM "/usr/lib/kaon/kaon-pod"

/* Volumes. */
#define POD_TOOLS "/kaon" /* what the init container brings */
#define POD_AGENT POD_TOOLS "/kaon-agent"
#define POD_RUNTIME POD_TOOLS "/runtime"
#define POD_LIBRARIES POD_TOOLS "/libraries"
#define POD_CODE "/function"
#define POD_SECRETS "/secrets"
#define POD_CONFIGS "/configs"
#define POD_SHARED "/run/kaon" /* sockets, between the two containers */
#define POD_STATE "/state"     /* the gate's alone */

/* Only in a build's pod. The gate has the whole of the work volume, and the step parts of it. */
#define POD_WORK "/work"
#define POD_WORK_ROOT "function"
#define POD_WORK_LAYER "layer"
#define POD_WORK_BUILD "build"
#define POD_WORK_HOME POD_WORK_BUILD "/home"
#define POD_WORK_PASSED "passed" /* inherited files and folders, by number */
#define POD_BUILD_TOOLS POD_TOOLS "/tools"

/* Variables of the gate. */
#define POD_VARIABLE_UID "KAON_POD_UID"
#define POD_VARIABLE_ROLE_KEY "KAON_ROLE_KEY"     /* from pod_role_key */
#define POD_VARIABLE_DRAIN_PATH "KAON_DRAIN_PATH" /* at POD_PORT_HOOKS */
/* Of every container that runs our programs. JSON: keys, command, env, files, scripts. Linux bounds
 * one variable, so a long text goes on in KAON_SETUP_2, KAON_SETUP_3 and so on. */
#define POD_VARIABLE_SETUP "KAON_SETUP"

/* A router sends INSTANCE:PASS in the first. The gate sets the second on a call that no function
 * has seen. */
#define POD_HEADER_PASS "kaon-pass"
#define POD_HEADER_REFUSED "kaon-refused"
