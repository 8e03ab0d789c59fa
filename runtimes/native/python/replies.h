/* replies.h: sends a whole reply in one system call, with no copy of its body. */
#pragma once

#include "native/python/object.h"

/* Both are as in _kaon/replies.py: they raise Hangup, or else have sent nothing when they fail. */
PyObject *replies_send(PyObject *connection, PyObject *request, PyObject *result);
PyObject *replies_send_whole(PyObject *connection, PyObject *request, struct slice head,
                             PyObject *body);
