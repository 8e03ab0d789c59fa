/* build_output.h: sends a step's output as the body of a reply. Loop thread only. */
#pragma once

#include "http/server.h"

/* Takes over as the request's handler. Borrows the bundle for as long as the process lives. */
void build_output_serve(struct http_request *request, int bundle);
