#include "native/python/event.h"

#include <time.h>

#include "native/python/fields.h"
#include "native/python/pure.h"
#include "native/python/replies.h"

/* An Event or a Context, with the attributes that both have. */
static PyObject *new_argument(PyObject *class, PyObject *head, PyObject *function)
{
    AUTO_OBJECT PyObject *argument = pure_new_blank(class);
    if (!argument || PyObject_SetAttr(argument, pure_names.head, head) < 0 ||
        PyObject_SetAttr(argument, pure_names.function, function) < 0)
        return NULL;
    return take_ptr(&argument);
}

static PyObject *new_event(PyObject *head, PyObject *body, PyObject *function)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_OBJECT PyObject *arrival = PyFloat_FromDouble(now.tv_sec + now.tv_nsec / 1e9);
    AUTO_OBJECT PyObject *event = arrival ? new_argument(pure.Event, head, function) : NULL;
    if (!event || PyObject_SetAttr(event, pure_names.arrival, arrival) < 0 ||
        PyObject_SetAttr(event, pure_names.body, body) < 0)
        return NULL;
    return take_ptr(&event);
}

static PyObject *call_handler(PyObject *closure, PyObject *head, PyObject *body)
{
    PyObject *handler = PyTuple_GetItem(closure, 0), *function = PyTuple_GetItem(closure, 1);
    AUTO_OBJECT PyObject *event = new_event(head, body, function);
    AUTO_OBJECT PyObject *context = event ? new_argument(pure.Context, head, function) : NULL;
    return context ? PyObject_CallFunctionObjArgs(handler, event, context, NULL) : NULL;
}

/* Answers with the exception that is set. */
static PyObject *send_error(PyObject *connection, PyObject *head)
{
    if (PyErr_ExceptionMatches(pure.Hangup) || PyErr_ExceptionMatches(PyExc_SystemExit))
        return NULL;
    AUTO_OBJECT PyObject *type = NULL;
    AUTO_OBJECT PyObject *error = NULL;
    AUTO_OBJECT PyObject *trace = NULL;
    PyErr_Fetch(&type, &error, &trace);
    PyErr_NormalizeException(&type, &error, &trace);
    if (trace)
        PyException_SetTraceback(error, trace);
    return PyObject_CallFunctionObjArgs(pure.send_error, connection, head, error, NULL);
}

static PyObject *answer(PyObject *closure, PyObject *arguments)
{
    PyObject *connection, *head, *body;
    if (!PyArg_UnpackTuple(arguments, "answer", 3, 3, &connection, &head, &body))
        return NULL;
    AUTO_OBJECT PyObject *result = call_handler(closure, head, body);
    PyObject *sent = result ? replies_send(connection, head, result) : NULL;
    return sent ? sent : send_error(connection, head);
}

PyObject *event_new_answer(PyObject *handler, PyObject *function)
{
    static PyMethodDef definition = {"answer", answer, METH_VARARGS};
    AUTO_OBJECT PyObject *closure = PyTuple_Pack(2, handler, function);
    return closure ? PyCFunction_NewEx(&definition, closure, NULL) : NULL;
}

static PyObject *get_query(PyObject *property, PyObject *event, PyObject *class)
{
    (void)class;
    if (!event) {
        Py_IncRef(property);
        return property;
    }
    struct slice rest;
    AUTO_OBJECT PyObject *head = PyObject_GetAttr(event, pure_names.head);
    if (!head || object_to_slice(head, &rest) < 0)
        return NULL;
    slice_split(&rest, ' ');
    struct slice target = slice_split(&rest, ' ');
    slice_split(&target, '?');

    /* The event's own attribute hides this property from now on. */
    AUTO_OBJECT PyObject *query = fields_parse_query(target);
    if (!query || PyObject_GenericSetAttr(event, pure_names.query, query) < 0)
        return NULL;
    return take_ptr(&query);
}

PyObject *event_new_query_property(void)
{
    static PyType_Slot slots[] = {{Py_tp_descr_get, get_query}, {0}};
    static PyType_Spec spec = {
        .name = "_kaon.query_property",
        .basicsize = sizeof(PyObject),
        .flags = Py_TPFLAGS_DEFAULT,
        .slots = slots,
    };
    AUTO_OBJECT PyObject *class = PyType_FromSpec(&spec);
    return class ? PyObject_CallObject(class, NULL) : NULL;
}
