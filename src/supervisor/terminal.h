/* terminal.h: tells the two meanings of SIGHUP apart: "upgrade", and "your terminal has gone".
 *
 * The sender does not show which, since shells pass a hang-up on with kill. What shows it is that
 * the terminal goes at about the same time. */
#pragma once

#include <uv.h>

#include "base/macros.h"

/* How long after the signal it may be that the terminal goes. */
enum { TERMINAL_DELAY_MS = 250 };

struct terminal;

/* NULL if the process has none. */
struct terminal *terminal_watch(uv_loop_t *loop);

/* Whether it has only just gone. One that a server has outlived is forgotten. Accepts NULL. */
bool terminal_has_hung_up(const struct terminal *terminal);

/* Accepts NULL. */
void terminal_free(struct terminal *terminal);
