/* launch.h: starts the program in one of the two styles, and waits until it serves.
 *
 * Each fails the load, saying what was expected, if the program ends or takes too long. */
#pragma once

#include "native/loopback.h"
#include "server/program.h"

/* Offers both $PORT and a listening TCP socket, and tells which of them the program took. */
struct program launch_on_port(const struct command *command, const json_t *load,
                              struct loopback *ret_address);

/* Hands over the socket on which the router calls. */
struct program launch_on_socket(const struct command *command, const json_t *load);
