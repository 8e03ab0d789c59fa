/* json.h: writes small values of the built-in types, for which Python's encoder spends most of its
 * time on making and joining pieces. All other values go to that encoder. */
#pragma once

#include "native/python/object.h"

/* The same bytes as dumps in _kaon/json.py. */
PyObject *json_dumps(PyObject *value);
