#include "native/output.h"

#include <limits.h>
#include <poll.h>

#include "base/buffer.h"

/* The kernel never mixes another thread's bytes into a write of up to PIPE_BUF. */
enum { LONGEST_PIECE = PIPE_BUF - 64 };

static void write_all(int fd, struct slice bytes)
{
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.length));
        if (written >= 0)
            bytes = slice_skip(bytes, (size_t)written);
        else if (errno == EAGAIN) /* A child process can make the shared pipe non-blocking. */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else
            return;
    }
}

void output_write(int fd, const char *request_id, struct slice text)
{
    if (!request_id) {
        write_all(fd, text);
        return;
    }
    AUTO_BUFFER struct buffer tagged = {0};
    while (text.length) {
        struct slice piece = {text.data, MIN(text.length, (size_t)LONGEST_PIECE)};
        const char *end = memchr(piece.data, '\n', piece.length);
        if (end)
            piece.length = (size_t)(end - piece.data) + 1;
        text = slice_skip(text, piece.length);

        tagged.length = 0;
        buffer_printf(&tagged, "\x1e%.32s\x1f", request_id);
        buffer_append(&tagged, piece);
        write_all(fd, buffer_slice(&tagged));
    }
}

void output_say(const char *request_id, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    bool is_ended = *text && text[strlen(text) - 1] == '\n';
    AUTO_FREE char *line = xasprintf("%s%s", text, is_ended ? "" : "\n");
    output_write(STDERR_FILENO, request_id, slice_of(line));
}
