/* hooks.h: the port at which the kubelet waits, both before it starts a ready-made image and before
 * it stops it. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct hooks;

enum hook { HOOK_ADMITTED, HOOK_DRAINED, HOOK_COUNT };

/* on_drain says that the kubelet wants to stop the image. Lasts as long as the process. */
int hooks_open(uv_loop_t *loop, void (*on_drain)(void *arg), void *arg, struct hooks **ret,
               struct error *err);

/* Lets the kubelet go on, now and whenever it asks again. */
void hooks_release(struct hooks *hooks, enum hook hook);
