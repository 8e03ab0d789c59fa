/* kubeconfig.h: reaches the cluster of a kubeconfig's current context, by token or certificate. */
#pragma once

#include "kube/kube.h"

/* Blocks. */
int kubeconfig_open_file(uv_loop_t *loop, const char *path, struct kube **ret, struct error *err);

/* For a user's text, which may name no file: that would send our files to a server of theirs. */
int kubeconfig_open_text(uv_loop_t *loop, struct slice text, struct kube **ret, struct error *err);
