#include "native/python/pure.h"

struct pure pure;
struct pure_names pure_names;

static PyObject *no_arguments;

static const struct {
    PyObject **variable;
    const char *module, *name;
} members[] = {
    {&pure.Context, "_kaon.event", "Context"},
    {&pure.Event, "_kaon.event", "Event"},
    {&pure.Fields, "_kaon.fields", "Fields"},
    {&pure.Hangup, "_kaon.server", "Hangup"},
    {&pure.Headers, "_kaon.fields", "Headers"},
    {&pure.OnlyCall, "_kaon.logs", "OnlyCall"},
    {&pure.dumps, "_kaon.json", "dumps"},
    {&pure.lasting_calls, "_kaon.server", "lasting_calls"},
    {&pure.logs, "_kaon.server", "logs"},
    {&pure.parse_headers, "_kaon.fields", "parse_headers"},
    {&pure.parse_query, "_kaon.fields", "parse_query"},
    {&pure.read_request, "_kaon.server", "read_request"},
    {&pure.send, "_kaon.replies", "send"},
    {&pure.send_error, "_kaon.style_event", "send_error"},
};

static const struct {
    PyObject **variable;
    const char *text;
} names[] = {
    {&pure_names.arrival, "_arrival"},
    {&pure_names.body, "body"},
    {&pure_names.current_call, "current_call"},
    {&pure_names.function, "_function"},
    {&pure_names.head, "_head"},
    {&pure_names.query, "query"},
    {&pure_names.set, "set"},
};

int pure_find(void)
{
    for (size_t i = 0; i < ARRAY_LEN(members); i++) {
        AUTO_OBJECT PyObject *module = PyImport_ImportModule(members[i].module);
        *members[i].variable = module ? PyObject_GetAttrString(module, members[i].name) : NULL;
        if (!*members[i].variable)
            return -1;
    }
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        *names[i].variable = PyUnicode_InternFromString(names[i].text);
        if (!*names[i].variable)
            return -1;
    }
    no_arguments = PyTuple_New(0);
    return no_arguments ? 0 : -1;
}

PyObject *pure_new_blank(PyObject *class)
{
    PyTypeObject *type = (PyTypeObject *)class;
    newfunc create = PyType_GetSlot(type, Py_tp_new);
    return create(type, no_arguments, NULL);
}
