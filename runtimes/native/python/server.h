/* server.h: a connection's requests, from its socket and from its tray. */
#pragma once

#include "native/python/object.h"

/* Calls answer(connection, head, body) for each. Ends only with an exception: Hangup, usually. */
PyObject *server_answer_requests(PyObject *connection, PyObject *answer);
