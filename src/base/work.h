/* work.h: runs what blocks on the loop's thread pool. */
#pragma once

#include <uv.h>

/* Calls run(arg) on another thread, then done(arg), which may be NULL, on the loop. Between the
 * two the loop thread must leave alone whatever run touches. */
void work_submit(uv_loop_t *loop, void (*run)(void *arg), void (*done)(void *arg), void *arg);
