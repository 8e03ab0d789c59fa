/* event.h: a call in the `event` style. */
#pragma once

#include "native/python/object.h"

/* As new_answer in _kaon/style_event.py. */
PyObject *event_new_answer(PyObject *handler, PyObject *function);

/* What takes the place of the cached property Event.query. */
PyObject *event_new_query_property(void);
