#include "native/python/replies.h"

#include <sys/socket.h>

#include "native/python/json.h"
#include "native/python/pure.h"
#include "native/python/scratch.h"

#define HEAD_FOR(type) SLICE("HTTP/1.1 200 OK\r\ncontent-type: " type "\r\n")

static void skip_sent(struct msghdr *message, size_t count)
{
    while (message->msg_iovlen && count >= message->msg_iov->iov_len) {
        count -= message->msg_iov->iov_len;
        message->msg_iov++;
        message->msg_iovlen--;
    }
    if (count) {
        message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + count;
        message->msg_iov->iov_len -= count;
    }
}

static bool send_all(int fd, struct msghdr *message)
{
    while (message->msg_iovlen) {
        PyThreadState *thread = PyEval_SaveThread();
        ssize_t sent = sendmsg(fd, message, MSG_NOSIGNAL);
        bool has_failed = sent < 0 && errno != EINTR;
        PyEval_RestoreThread(thread);
        if (has_failed || PyErr_CheckSignals() < 0)
            return false;
        skip_sent(message, (size_t)MAX(sent, 0));
    }
    return true;
}

/* Empty if the request has none. */
static struct slice find_request_id(struct slice request)
{
    const struct slice name = SLICE("\r\nkaon-request-id: ");
    const char *found = memmem(request.data, request.length, name.data, name.length);
    if (!found)
        return SLICE("");
    struct slice rest = slice_skip(request, (size_t)(found - request.data) + name.length);
    return slice_split(&rest, '\r');
}

static struct iovec part_for(struct slice bytes)
{
    return (struct iovec){(char *)bytes.data, bytes.length};
}

PyObject *replies_send_whole(PyObject *connection, PyObject *request, struct slice head,
                             PyObject *body)
{
    struct slice asked, content;
    if (object_to_slice(request, &asked) < 0 || object_to_slice(body, &content) < 0)
        return NULL;
    char space[sizeof "content-length: -9223372036854775808\r\n\r\n"];
    struct scratch framing = {space, sizeof space};
    scratch_append(&framing, SLICE("content-length: "));
    scratch_append_number(&framing, (int64_t)content.length);
    scratch_append(&framing, SLICE("\r\n\r\n"));

    struct slice id = find_request_id(asked), headers = head;
    struct slice status_line = slice_split(&headers, '\r');
    struct iovec parts[] = {
        part_for(status_line),
        part_for(id.length ? SLICE("\r\nkaon-reply-to: ") : SLICE("")),
        part_for(id),
        part_for(slice_skip(head, status_line.length)),
        {framing.data, framing.length},
        part_for(slice_starts_with(asked, SLICE("HEAD ")) ? SLICE("") : content),
    };
    int fd = PyObject_AsFileDescriptor(connection);
    if (fd >= 0 && send_all(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)}))
        return object_none();

    /* Whatever a signal's handler has raised, no second reply may follow this one or a part. */
    if (!PyErr_Occurred() || !PyErr_ExceptionMatches(PyExc_SystemExit))
        PyErr_SetNone(pure.Hangup);
    return NULL;
}

PyObject *replies_send(PyObject *connection, PyObject *request, PyObject *result)
{
    if (PyDict_CheckExact(result) || PyList_CheckExact(result)) {
        AUTO_OBJECT PyObject *json = json_dumps(result);
        struct slice head = HEAD_FOR("application/json");
        return json ? replies_send_whole(connection, request, head, json) : NULL;
    }
    if (PyUnicode_CheckExact(result)) {
        AUTO_OBJECT PyObject *text = PyUnicode_AsEncodedString(result, NULL, "replace");
        struct slice head = HEAD_FOR("text/plain; charset=utf-8");
        return text ? replies_send_whole(connection, request, head, text) : NULL;
    }
    if (PyBytes_CheckExact(result)) {
        struct slice head = HEAD_FOR("application/octet-stream");
        return replies_send_whole(connection, request, head, result);
    }
    return PyObject_CallFunctionObjArgs(pure.send, connection, request, result, NULL);
}
