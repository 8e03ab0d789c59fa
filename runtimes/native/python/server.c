#include "native/python/server.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/rights.h"
#include "http/tray.h"
#include "native/python/pure.h"

/* What this holds of a large body is copied once more than the rest. */
enum { FIRST_READ_SIZE = 16 * KIB };

struct reader {
    PyObject *connection, *current_call;
    int fd;
    struct tray *tray;
    char *space;
};

struct request {
    PyObject *head, *body;
};

static void release_reader(struct reader *reader)
{
    tray_free(reader->tray);
    PyMem_Free(reader->space);
}

static void release_request(struct request *request)
{
    Py_XDECREF(request->head);
    Py_XDECREF(request->body);
}

/* Takes what a read gave, or its negative errno. Returns the count, which is 0 after a signal. */
static ssize_t check_read(ssize_t got)
{
    if (got > 0)
        return got;
    if (got == -EINTR || got == -EAGAIN)
        return PyErr_CheckSignals();
    PyErr_SetNone(pure.Hangup);
    return -1;
}

/* Runs without the GIL. A thread that sleeps in recv instead of poll is also woken, for nothing,
 * whenever its last reply is read. */
static ssize_t await_first_bytes(struct reader *reader)
{
    if (poll(&(struct pollfd){.fd = reader->fd, .events = POLLIN}, 1, -1) < 0)
        return -errno;
    AUTO_RIGHTS struct rights rights = {0};
    ssize_t got = rights_receive(reader->fd, reader->space, FIRST_READ_SIZE, MSG_DONTWAIT, &rights);
    if (rights.count > 0) {
        tray_free(reader->tray);
        reader->tray = tray_accept(rights.fds[0]);
    }
    return got;
}

/* The next request, or as much of it as has come. */
static int begin_request(struct reader *reader, struct slice *ret)
{
    struct slice bytes = reader->tray ? tray_take(reader->tray) : (struct slice){0};
    while (bytes.length == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        ssize_t got = await_first_bytes(reader);
        PyEval_RestoreThread(thread);
        if ((got = check_read(got)) < 0)
            return -1;
        bytes = (struct slice){reader->space, (size_t)got};
    }
    *ret = bytes;
    return 0;
}

/* The kernel writes straight into the object that the handler gets. */
static PyObject *read_body(const struct reader *reader, struct slice first, size_t length)
{
    if (first.length >= length)
        return object_from_slice((struct slice){first.data, length});

    AUTO_OBJECT PyObject *body = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)length);
    if (!body)
        return NULL;
    char *data = PyBytes_AsString(body);
    memcpy(data, first.data, first.length);
    for (size_t filled = first.length; filled < length;) {
        PyThreadState *thread = PyEval_SaveThread();
        ssize_t got = recv(reader->fd, data + filled, length - filled, MSG_WAITALL);
        got = got < 0 ? -errno : got;
        PyEval_RestoreThread(thread);
        if ((got = check_read(got)) < 0 || PyErr_CheckSignals() < 0)
            return NULL;
        filled += (size_t)got;
    }
    return take_ptr(&body);
}

/* False if the head is not all there, or the body is in chunks. */
static bool measure(struct slice bytes, size_t *ret_head_length, size_t *ret_body_length)
{
    const struct slice length_name = SLICE("content-length: ");
    size_t body_length = 0;
    for (struct slice rest = bytes; rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_starts_with(line, SLICE("transfer-encoding: ")))
            return false;
        if (slice_starts_with(line, length_name) && rest.length)
            body_length = strtoull(line.data + length_name.length, NULL, 10);
        if (slice_starts_with(rest, SLICE("\r\n")) && line.length) {
            *ret_head_length = (size_t)(rest.data - bytes.data) - strlen("\r\n");
            *ret_body_length = body_length;
            return true;
        }
    }
    return false;
}

static int read_in_python(const struct reader *reader, struct slice first, struct request *request)
{
    AUTO_OBJECT PyObject *data = object_from_slice(first);
    if (!data)
        return -1;
    AUTO_OBJECT PyObject *parts =
        PyObject_CallFunctionObjArgs(pure.read_request, reader->connection, data, NULL);
    request->head = parts ? PySequence_GetItem(parts, 0) : NULL;
    request->body = request->head ? PySequence_GetItem(parts, 1) : NULL;
    return request->body ? 0 : -1;
}

static int set_current_call(const struct reader *reader, PyObject *head)
{
    PyObject *current_call = reader->current_call;
    if ((PyObject *)Py_TYPE(current_call) == pure.OnlyCall)
        return PyObject_SetAttr(current_call, pure_names.head, head);
    return object_discard(PyObject_CallMethodObjArgs(current_call, pure_names.set, head, NULL));
}

/* Makes it the current call. The caller releases the request, even after a failure. */
static int read_request(struct reader *reader, struct request *request)
{
    struct slice first;
    size_t head_length, body_length;
    if (begin_request(reader, &first) < 0)
        return -1;
    if (!measure(first, &head_length, &body_length))
        return read_in_python(reader, first, request);

    request->head = object_from_slice((struct slice){first.data, head_length});
    if (!request->head || set_current_call(reader, request->head) < 0)
        return -1;
    first = slice_skip(first, head_length + strlen("\r\n\r\n"));
    request->body = read_body(reader, first, body_length);
    return request->body ? 0 : -1;
}

static int answer_next(struct reader *reader, PyObject *answer)
{
    CLEANUP(release_request) struct request request = {0};
    if (read_request(reader, &request) < 0)
        return -1;
    AUTO_OBJECT PyObject *result =
        PyObject_CallFunctionObjArgs(answer, reader->connection, request.head, request.body, NULL);
    if (!result)
        return -1;
    if (PySet_Size(pure.lasting_calls) > 0 && PySet_Discard(pure.lasting_calls, request.head) < 0)
        return -1;
    AUTO_OBJECT PyObject *no_head = object_from_slice(SLICE(""));
    return no_head ? set_current_call(reader, no_head) : -1;
}

PyObject *server_answer_requests(PyObject *connection, PyObject *answer)
{
    AUTO_OBJECT PyObject *current_call = PyObject_GetAttr(pure.logs, pure_names.current_call);
    int fd = current_call ? PyObject_AsFileDescriptor(connection) : -1;
    if (fd < 0)
        return NULL;
    CLEANUP(release_reader)
    struct reader reader = {.connection = connection, .current_call = current_call, .fd = fd};
    reader.space = PyMem_Malloc(FIRST_READ_SIZE);
    if (!reader.space)
        return PyErr_NoMemory();

    /* No bytecode runs between calls, so nothing else would run the handlers of signals. */
    while (PyErr_CheckSignals() == 0 && answer_next(&reader, answer) == 0)
        continue;
    return NULL;
}
