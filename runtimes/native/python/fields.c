#include "native/python/fields.h"

#include "native/python/pure.h"

enum { MAX_PARAMETER = 4 * KIB };

enum progress { ADDED, GAVE_UP, FAILED };

/* Takes one name and its value from the front of *rest. */
typedef enum progress add_fn(PyObject *fields, struct slice *rest);

static PyObject *decode(struct slice text, const char *errors)
{
    return PyUnicode_DecodeUTF8(text.data, (Py_ssize_t)text.length, errors);
}

/* -1 for what is no hex digit. */
static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int letter = digit | ('a' - 'A');
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* Space is as long as text. A percent sign that starts no escape stays. */
static PyObject *unquote(struct slice text, char *space)
{
    size_t length = 0;
    for (size_t at = 0; at < text.length; at++) {
        const char *here = text.data + at;
        if (*here == '%' && at + 2 < text.length && hex_value(here[1]) >= 0 &&
            hex_value(here[2]) >= 0) {
            space[length++] = (char)(hex_value(here[1]) * 16 + hex_value(here[2]));
            at += 2;
        } else {
            space[length++] = *here == '+' ? ' ' : *here;
        }
    }
    return decode((struct slice){space, length}, "replace");
}

static enum progress add_value(PyObject *fields, PyObject *name, PyObject *value)
{
    Py_ssize_t count = PyDict_Size(fields);
    if (!value || PyDict_SetItem(fields, name, value) < 0)
        return FAILED;
    return PyDict_Size(fields) > count ? ADDED : GAVE_UP;
}

static enum progress add_parameter(PyObject *fields, struct slice *rest)
{
    char space[MAX_PARAMETER];
    struct slice pair = slice_split(rest, '&');
    if (pair.length == 0)
        return ADDED;
    if (pair.length > sizeof space)
        return GAVE_UP;
    AUTO_OBJECT PyObject *name = unquote(slice_split(&pair, '='), space);
    AUTO_OBJECT PyObject *value = name ? unquote(pair, space) : NULL;
    return add_value(fields, name, value);
}

/* The router writes names in lower case, and allows CR and LF only at the end of a line. */
static enum progress add_header(PyObject *headers, struct slice *rest)
{
    struct slice line = slice_split(rest, '\r');
    *rest = slice_skip(*rest, strlen("\n"));
    AUTO_OBJECT PyObject *name = decode(slice_split(&line, ':'), "surrogateescape");
    AUTO_OBJECT PyObject *value = name ? decode(slice_trim(line), "surrogateescape") : NULL;
    return add_value(headers, name, value);
}

static PyObject *parse(struct slice text, PyObject *class, add_fn *add, PyObject *in_python)
{
    AUTO_OBJECT PyObject *fields = pure_new_blank(class);
    enum progress progress = fields ? ADDED : FAILED;
    for (struct slice rest = text; rest.length && progress == ADDED;)
        progress = add(fields, &rest);
    if (progress != GAVE_UP)
        return progress == ADDED ? take_ptr(&fields) : NULL;

    AUTO_OBJECT PyObject *bytes = object_from_slice(text);
    return bytes ? PyObject_CallFunctionObjArgs(in_python, bytes, NULL) : NULL;
}

PyObject *fields_parse_query(struct slice query)
{
    return parse(query, pure.Fields, add_parameter, pure.parse_query);
}

PyObject *fields_parse_headers(struct slice lines)
{
    return parse(lines, pure.Headers, add_header, pure.parse_headers);
}
