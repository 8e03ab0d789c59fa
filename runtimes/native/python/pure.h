/* pure.h: what the extension uses of the runtime that is written in Python.
 *
 * The extension does only what is common, and leaves the rest to the functions that it replaces. */
#pragma once

#include "native/python/object.h"

/* Each is named as in _kaon, and is never released. */
struct pure {
    PyObject *Context, *Event, *Fields, *Hangup, *Headers, *OnlyCall;
    PyObject *dumps, *lasting_calls, *logs, *parse_headers, *parse_query, *read_request, *send,
        *send_error;
};

/* The names of attributes, interned. */
struct pure_names {
    PyObject *arrival, *body, *current_call, *function, *head, *query, *set;
};

extern struct pure pure;
extern struct pure_names pure_names;

/* Call it once, before anything is replaced. */
int pure_find(void);

/* An instance of one of those classes, whose __init__ has not run. */
PyObject *pure_new_blank(PyObject *class);
