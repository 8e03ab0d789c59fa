/* tls.h: what a listener offers in a handshake, kept up to date with its files. Loop thread only.
 */
#pragma once

#include <uv.h>

#include "base/json.h"
#include "http/cipher.h"

/* Borrows pairs, a list of {cert, key}, for good. Blocks while it reads them once. It never fails,
 * since a role that restarts must come up: a pair that will not load is offered once it does. */
struct cipher_maker *tls_start(uv_loop_t *loop, const json_t *pairs);
