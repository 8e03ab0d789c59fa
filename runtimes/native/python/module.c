/* module.c: the extension as Python sees it. _kaon/speedups.py says what each function replaces. */
#include "native/python/event.h"
#include "native/python/fields.h"
#include "native/python/json.h"
#include "native/python/pure.h"
#include "native/python/replies.h"
#include "native/python/server.h"

static PyObject *answer_requests(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *connection, *answer;
    if (!PyArg_UnpackTuple(arguments, __func__, 2, 2, &connection, &answer))
        return NULL;
    return server_answer_requests(connection, answer);
}

static PyObject *dumps(PyObject *Py_UNUSED(module), PyObject *value)
{
    return json_dumps(value);
}

static PyObject *new_answer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handler, *function;
    if (!PyArg_UnpackTuple(arguments, __func__, 2, 2, &handler, &function))
        return NULL;
    return event_new_answer(handler, function);
}

static PyObject *new_query_property(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return event_new_query_property();
}

static PyObject *parse_headers(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    struct slice lines;
    return object_to_slice(bytes, &lines) < 0 ? NULL : fields_parse_headers(lines);
}

static PyObject *parse_query(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    struct slice query;
    return object_to_slice(bytes, &query) < 0 ? NULL : fields_parse_query(query);
}

static PyObject *send_whole(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *connection, *request, *head, *body;
    struct slice lines;
    if (!PyArg_UnpackTuple(arguments, __func__, 4, 4, &connection, &request, &head, &body) ||
        object_to_slice(head, &lines) < 0)
        return NULL;
    return replies_send_whole(connection, request, lines, body);
}

static PyMethodDef functions[] = {
    {"answer_requests", answer_requests, METH_VARARGS},
    {"dumps", dumps, METH_O},
    {"new_answer", new_answer, METH_VARARGS},
    {"new_query_property", new_query_property, METH_NOARGS},
    {"parse_headers", parse_headers, METH_O},
    {"parse_query", parse_query, METH_O},
    {"send_whole", send_whole, METH_VARARGS},
    {0},
};

__attribute__((visibility("default"))) PyObject *PyInit_extension(void);

PyObject *PyInit_extension(void)
{
    static struct PyModuleDef definition = {
        PyModuleDef_HEAD_INIT,
        .m_name = "_kaon.extension",
        .m_size = -1,
        .m_methods = functions,
    };
    return pure_find() < 0 ? NULL : PyModule_Create(&definition);
}
