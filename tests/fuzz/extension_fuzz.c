/* The Python runtime's extension, in an interpreter of our own. The input is a request with no
 * framing: all that follows its head is the body. extension_fuzz.py has the promises. */
#include "native/python/object.h"

#include "fuzz.h"
#include "http/head.h"

PyObject *PyInit_extension(void);

static void start_python(void)
{
    /* Python's own allocator would hide its objects from the sanitizer. */
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.allocator = PYMEM_ALLOCATOR_MALLOC;
    REQUIRE(!PyStatus_Exception(Py_PreInitialize(&early)));
    REQUIRE(PyImport_AppendInittab("extension", PyInit_extension) == 0);

    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = config.write_bytecode = false;
    /* Or it would take the library of whichever python3 is first on PATH. */
    REQUIRE(!PyStatus_Exception(PyConfig_SetBytesString(&config, &config.home, PYTHON_HOME)));
    REQUIRE(!PyStatus_Exception(Py_InitializeFromConfig(&config)));
    PyConfig_Clear(&config);
}

static void add_to_path(const char *folder)
{
    AUTO_OBJECT PyObject *name = PyUnicode_DecodeFSDefault(folder);
    REQUIRE(name && PyList_Append(PySys_GetObject("path"), name) == 0);
}

static void check(struct slice head, struct slice body)
{
    if (!Py_IsInitialized()) {
        start_python();
        add_to_path(SOURCE_ROOT "/runtimes/python");
        add_to_path(SOURCE_ROOT "/tests/fuzz");
    }
    AUTO_OBJECT PyObject *module = PyImport_ImportModule("extension_fuzz");
    AUTO_OBJECT PyObject *result =
        module ? PyObject_CallMethod(module, "check", "NN", object_from_slice(head),
                                     object_from_slice(body))
               : NULL;
    if (!result)
        PyErr_Print();
    REQUIRE(result);
}

/* The extension counts on the form in which the router writes a head. */
static void write_anew(struct buffer *out, const struct http_head *head)
{
    http_append_request_line(out, head->method, head->path, head->query);
    http_append_header(out, SLICE("host"), head->host);
    for (size_t i = 0; i < head->header_count; i++)
        if (!head->headers[i].hop_by_hop)
            http_append_header(out, head->headers[i].name, head->headers[i].value);
}

bool fuzz_target(struct slice input)
{
    CLEANUP(http_head_release) struct http_head_reader reader = {0};
    struct error err;
    http_head_start(&reader, HTTP_HEAD_OF_REQUEST);
    if (http_head_read(&reader, &input, &err) < 0 || !reader.complete)
        return false;

    AUTO_BUFFER struct buffer head = {0};
    write_anew(&head, &reader.head);
    check(buffer_slice(&head), input);
    return true;
}
