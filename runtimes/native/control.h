/* control.h: the runtime's side of the control socket, as docs/runtime-contract.md describes it. */
#pragma once

#include "base/json.h"
#include "base/rights.h"

enum { CONTROL_FD = 3, LISTENER_FD = 4 };

/* Says `ready` and waits for `load`, then enters the code's folder and sets its variables. Returns
 * that message, which lasts as long as the process. */
const json_t *control_await_load(void);

/* Takes the reference to message. */
void control_send(json_t *message);

/* The next message of that type, and the descriptors that came with it; the caller owns both. It
 * never reads beyond that message, so the socket can be polled. Exits if the agent has gone. */
json_t *control_receive(const char *type, struct rights *ret_fds);

/* unforkable is NULL, or the reason why a template serves by itself. */
void control_say_loaded(const char *unforkable);

/* Fails the load, and exits. */
_Noreturn void control_fail(const char *format, ...) PRINTF_LIKE(1, 2);
