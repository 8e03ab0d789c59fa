#include "native/control.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <time.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

enum { READ_SIZE = 16 * KIB };

void control_send(json_t *message)
{
    AUTO_BUFFER struct buffer line = {0};
    json_append(&line, message);
    json_decref(message);
    buffer_append_byte(&line, '\n');
    if (fs_write_all(CONTROL_FD, buffer_slice(&line)) < 0)
        _exit(0);
}

/* How many of the waiting bytes belong to the first line. It uses space to look at them. */
static size_t measure_line(char *space)
{
    ssize_t got = TEMP_FAILURE_RETRY(recv(CONTROL_FD, space, READ_SIZE, MSG_PEEK));
    if (got <= 0)
        _exit(0);
    const char *end = memchr(space, '\n', (size_t)got);
    return end ? (size_t)(end - space) + 1 : (size_t)got;
}

static void read_part(struct buffer *line, struct rights *fds)
{
    struct rights enclosed;
    char *space = buffer_reserve(line, READ_SIZE);
    ssize_t got = rights_receive(CONTROL_FD, space, measure_line(space), 0, &enclosed);
    if (got <= 0)
        _exit(0);
    line->length += (size_t)got;
    if (enclosed.count > 0)
        *fds = enclosed;
}

json_t *control_receive(const char *type, struct rights *ret_fds)
{
    for (;;) {
        AUTO_BUFFER struct buffer line = {0};
        *ret_fds = (struct rights){0};
        do
            read_part(&line, ret_fds);
        while (line.data[line.length - 1] != '\n');

        AUTO_JSON json_t *message = NULL;
        struct error err;
        if (json_parse(buffer_slice(&line), &message, &err) == 0 &&
            text_equal(json_text_at(message, "type", ""), type))
            return take_ptr(&message);
        rights_release(ret_fds);
    }
}

static void set_variables(const json_t *load)
{
    const char *name;
    json_t *value;
    json_object_foreach(json_at(load, "env"), name, value)
        setenv(name, json_text_at(value, "", ""), true);
    tzset();
}

const json_t *control_await_load(void)
{
    fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC);
    fcntl(LISTENER_FD, F_SETFD, FD_CLOEXEC);
    signal(SIGPIPE, SIG_IGN);
    timestamp_of(0); /* The first use reads the time zone, which no call should wait for. */
    control_send(json_pack("{ss}", "type", "ready"));

    struct rights none;
    const json_t *load = control_receive("load", &none);
    const char *root = json_text_at(load, "root", "");
    if (chdir(root) < 0)
        control_fail("enter %s: %s", root, strerror(errno));
    set_variables(load);
    return load;
}

void control_say_loaded(const char *unforkable)
{
    json_t *reason = unforkable ? json_text(slice_of(unforkable)) : NULL;
    control_send(json_pack("{ss so*}", "type", "loaded", "unforkable", reason));
}

void control_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *whole = xvasprintf(format, args);
    va_end(args);

    char text[8 * KIB];
    text_copy(text, sizeof text, whole);
    control_send(json_pack("{ss so}", "type", "failed", "message", json_text(slice_of(text))));
    _exit(1);
}
