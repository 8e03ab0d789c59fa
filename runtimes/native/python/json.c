#include "native/python/json.h"

#include <math.h>

#include "native/python/pure.h"
#include "native/python/scratch.h"

enum { MAX_SIZE = 4 * KIB, MAX_STRING = 512, MAX_DEPTH = 16 };

/* Each writer returns false to give up. None runs Python code, so no value changes meanwhile. */
static bool write_value(struct scratch *out, PyObject *value, int depth);

static bool write_code_unit(struct scratch *out, uint32_t unit)
{
    char escape[] = "\\u0000";
    for (char *digit = escape + strlen(escape) - 1; unit; unit /= 16)
        *digit-- = "0123456789abcdef"[unit % 16];
    return scratch_append(out, (struct slice){escape, sizeof escape - 1});
}

static bool write_character(struct scratch *out, Py_UCS4 character)
{
    static const char short_escapes[] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
    };
    if (character < sizeof short_escapes && short_escapes[character])
        return scratch_append_byte(out, '\\') && scratch_append_byte(out, short_escapes[character]);
    if (character >= ' ' && character <= '~')
        return scratch_append_byte(out, (char)character);
    if (character <= 0xffff)
        return write_code_unit(out, character);
    uint32_t beyond = character - 0x10000;
    return write_code_unit(out, 0xd800 | beyond >> 10) &&
           write_code_unit(out, 0xdc00 | (beyond & 0x3ff));
}

static bool write_string(struct scratch *out, PyObject *string)
{
    static Py_UCS4 characters[MAX_STRING]; /* the GIL guards it */
    Py_ssize_t length = PyUnicode_GetLength(string);
    if (length > MAX_STRING || !PyUnicode_AsUCS4(string, characters, MAX_STRING, false))
        return false;
    bool fits = scratch_append_byte(out, '"');
    for (Py_ssize_t i = 0; fits && i < length; i++)
        fits = write_character(out, characters[i]);
    return fits && scratch_append_byte(out, '"');
}

static bool write_integer(struct scratch *out, PyObject *integer)
{
    int overflows;
    int64_t number = PyLong_AsLongLongAndOverflow(integer, &overflows);
    return !overflows && scratch_append_number(out, number);
}

static bool write_float(struct scratch *out, double number)
{
    if (!isfinite(number))
        return false;
    char *text = PyOS_double_to_string(number, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    bool fits = text && scratch_append(out, slice_of(text));
    PyMem_Free(text);
    return fits;
}

static bool write_dict(struct scratch *out, PyObject *dict, int depth)
{
    PyObject *key, *value;
    Py_ssize_t position = 0;
    bool fits = scratch_append_byte(out, '{');
    for (size_t i = 0; fits && PyDict_Next(dict, &position, &key, &value); i++)
        fits = (i == 0 || scratch_append_byte(out, ',')) && PyUnicode_CheckExact(key) &&
               write_string(out, key) && scratch_append_byte(out, ':') &&
               write_value(out, value, depth + 1);
    return fits && scratch_append_byte(out, '}');
}

static bool write_list(struct scratch *out, PyObject *list, int depth)
{
    Py_ssize_t count = PyList_Size(list);
    bool fits = scratch_append_byte(out, '[');
    for (Py_ssize_t i = 0; fits && i < count; i++)
        fits = (i == 0 || scratch_append_byte(out, ',')) &&
               write_value(out, PyList_GetItem(list, i), depth + 1);
    return fits && scratch_append_byte(out, ']');
}

static bool write_value(struct scratch *out, PyObject *value, int depth)
{
    if (PyUnicode_CheckExact(value))
        return write_string(out, value);
    if (PyLong_CheckExact(value))
        return write_integer(out, value);
    if (PyFloat_CheckExact(value))
        return write_float(out, PyFloat_AsDouble(value));
    if (PyDict_CheckExact(value))
        return depth < MAX_DEPTH && write_dict(out, value, depth);
    if (PyList_CheckExact(value))
        return depth < MAX_DEPTH && write_list(out, value, depth);
    if (PyBool_Check(value))
        return scratch_append(out, value == Py_True ? SLICE("true") : SLICE("false"));
    return value == Py_None && scratch_append(out, SLICE("null"));
}

PyObject *json_dumps(PyObject *value)
{
    char space[MAX_SIZE];
    struct scratch out = {space, sizeof space};
    if (write_value(&out, value, 0))
        return object_from_slice((struct slice){out.data, out.length});
    return PyErr_Occurred() ? NULL : PyObject_CallFunctionObjArgs(pure.dumps, value, NULL);
}
