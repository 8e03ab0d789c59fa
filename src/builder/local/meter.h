/* meter.h: watches how much of the disk a running step takes. Loop thread only.
 *
 * No file system's quotas can be counted on, so it measures, as often as is cheap. A step can
 * overshoot by what it writes between two looks. */
#pragma once

#include <stdint.h>
#include <uv.h>

struct meter;

/* Calls on_excess once the two folders together take more than base + limit bytes, or the disk is
 * nearly full. Copies the paths. */
struct meter *meter_new(uv_loop_t *loop, const char *work, const char *cache, int64_t base,
                        int64_t limit, void (*on_excess)(const char *reason, void *arg), void *arg);

/* Accepts NULL. */
void meter_free(struct meter *meter);
