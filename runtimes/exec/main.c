/* The exec runtime: runs a program for each call, with the body on stdin and the reply on stdout.
 */
#include <sys/mman.h>

#include "base/fs.h"
#include "base/text.h"
#include "exec/run.h"
#include "exec/style_fission.h"
#include "exec/variables.h"
#include "native/control.h"
#include "native/lambda/style.h"
#include "native/slots.h"

enum { STACK_SIZE = 256 * KIB };

struct function {
    const json_t *load;
    bool is_fission;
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
    AUTO_JSON json_t *variables = json_object();
    if (function->is_fission)
        fission_describe_request(variables, &arena, function->load, &event);
    else
        variables_describe_call(variables, &arena, &event, &context);
    struct run_spec spec = {
        .command = &function->command,
        .env = variables_join_ours(&arena, variables),
        .input = input,
        .request_id = context.request_id,
        .is_bare = function->is_fission,
        .recognize = function->is_fission ? fission_recognize_output : NULL,
    };
    return run_program(&spec, &reply);
}

static void attend(struct wire *wire, void *arg)
{
    while (wire_read_request(wire) && answer(arg, wire))
        continue;
}

static struct command prepare_stdio(const json_t *load)
{
    setenv("KAON_HEADERS", "/dev/fd/3", true);
    return command_for(json_text_at(load, "handler", ""), command_usual_stems);
}

int main(void)
{
    const json_t *load = control_await_load();
    const char *style = json_text_at(load, "style", "");
    command_set_variables(load);
    if (text_equal(style, "lambda"))
        lambda_serve(load, NULL);

    bool is_fission = text_equal(style, "fission");
    struct function function = {
        .load = load,
        .is_fission = is_fission,
        .command = is_fission ? fission_prepare(load) : prepare_stdio(load),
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
