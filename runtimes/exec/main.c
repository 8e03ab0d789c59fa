/* The exec runtime: runs a program for each call, with the body on stdin and the reply on stdout.
 */
#include <sys/mman.h>

#include "base/fs.h"
#include "exec/run.h"
#include "exec/variables.h"
#include "native/control.h"
#include "native/slots.h"

enum { STACK_SIZE = 256 * KIB };

struct function {
    struct command command;
    struct kaon_context context;
};

/* A file and not a pipe: the program may read it late, twice or never, and knows its length. And
 * it never starts on half a body, or replies to a caller that is still busy sending. */
static int store_body(struct wire *wire, int file, size_t *ret_size)
{
    size_t size = 0;
    while (wire_has_more_body(wire)) {
        struct slice piece;
        if (wire_read_piece(wire, &piece) < 0)
            return -ECONNABORTED;
        int r = fs_write_all(file, piece);
        if (r < 0)
            return r;
        size += piece.length;
    }
    *ret_size = size;
    return lseek(file, 0, SEEK_SET) < 0 ? -errno : 0;
}

/* Whether the connection can carry another call. */
static bool answer(const struct function *function, struct wire *wire)
{
    CLEANUP(reply_release) struct reply reply = {.wire = wire};
    AUTO_ARENA struct arena arena = {0};
    struct kaon_context context = function->context;
    struct kaon_event event;
    event_read(wire, &arena, &event, &context);

    AUTO_CLOSE int input = memfd_create("body", MFD_CLOEXEC);
    int r = input < 0 ? -errno : store_body(wire, input, &event.body_size);
    if (r < 0) {
        struct error err;
        error_set(&err, r, "store the request's body");
        if (r != -ECONNABORTED)
            reply_fail(&reply, err.message);
        return false;
    }
    struct run_spec spec = {
        .command = &function->command,
        .env = variables_for(&arena, &event, &context),
        .input = input,
        .request_id = context.request_id,
    };
    return run_program(&spec, &reply);
}

static void attend(struct wire *wire, void *arg)
{
    while (wire_read_request(wire) && answer(arg, wire))
        continue;
}

int main(void)
{
    static const char *const entries[] = {"main", "handler", "run", "index", "app", NULL};

    const json_t *load = control_await_load();
    command_set_variables(load);
    setenv("KAON_HEADERS", "/dev/fd/3", true);
    struct function function = {
        .command = command_for(json_text_at(load, "handler", ""), entries),
        .context = event_describe_function(load),
    };
    control_say_loaded(NULL);
    slots_serve(&(struct slots){
        .listener = LISTENER_FD,
        .control = CONTROL_FD,
        .stack_size = json_int_at(load, "concurrency", 1) > 1 ? STACK_SIZE : 0,
        .attend = attend,
        .arg = &function,
    });
}
