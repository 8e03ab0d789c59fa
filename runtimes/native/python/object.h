/* object.h: Python's stable ABI. Include it first, as Python asks.
 *
 * Functions here follow Python's conventions: a result is a new reference, arguments are borrowed,
 * and NULL or -1 means that an exception is set. */
#pragma once

#include <Python.h>

#include "base/alloc.h"
#include "base/slice.h"

static inline void object_release(PyObject **variable)
{
    Py_XDECREF(*variable);
}

#define AUTO_OBJECT CLEANUP(object_release)

/* Py_RETURN_NONE would count no reference if the headers are newer than the interpreter. */
static inline PyObject *object_none(void)
{
    Py_IncRef(Py_None);
    return Py_None;
}

/* For the result of a call that was made only for its effect. */
static inline int object_discard(PyObject *result)
{
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static inline PyObject *object_from_slice(struct slice bytes)
{
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.length);
}

/* Borrows the contents of a bytes object. */
static inline int object_to_slice(PyObject *bytes, struct slice *ret)
{
    char *data;
    Py_ssize_t length;
    if (PyBytes_AsStringAndSize(bytes, &data, &length) < 0)
        return -1;
    *ret = (struct slice){data, (size_t)length};
    return 0;
}
