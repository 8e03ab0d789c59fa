/* keeper.h: holds the descriptors of running sandboxes while the executor is away.
 *
 * An agent exits when nobody holds the other end of its control socket. So a sandbox that the
 * executor has left here outlives the executor, and none outlives the supervisor.
 *
 *   executor: {"type":"keep","id":ID,"note":ANY} with descriptors; {"type":"drop","id":ID}
 *   keeper:   to a new executor, every "keep" that stands, then {"type":"listed"}
 */
#pragma once

#include <uv.h>

#include "supervisor/handover.h"

struct keeper;

/* saved is from keeper_save, or NULL. */
struct keeper *keeper_new(uv_loop_t *loop, const json_t *saved);

/* What it holds, and its line. An executor that has yet to get the whole list must be replaced. */
json_t *keeper_save(const struct keeper *keeper, struct handover *handover);

/* Opens a line for a new executor, once the last has exited. The caller owns *ret_socket. */
int keeper_connect(struct keeper *keeper, int *ret_socket, struct error *err);

/* Accepts NULL. Every sandbox that no executor holds then ends. */
void keeper_free(struct keeper *keeper);
