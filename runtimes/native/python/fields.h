/* fields.h: queries, forms and headers. Those in which a name repeats are left to Python. */
#pragma once

#include "native/python/object.h"

/* The same result as from parse_query in _kaon/fields.py. */
PyObject *fields_parse_query(struct slice query);

/* Only for the lines of a request from the router. */
PyObject *fields_parse_headers(struct slice lines);
