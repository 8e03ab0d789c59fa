/* The runtime for Fission's environment images: see docs/fission-environments.md. */
#include <getopt.h>
#include <malloc.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "fission/environment.h"
#include "native/control.h"
#include "native/output.h"

enum { USUAL_PORT = 8888, NEWEST_VERSION = 3, START_TIMEOUT_MS = 120000, KNOCK_MS = 20 };

static _Noreturn void refuse_arguments(void)
{
    output_say(NULL, "usage: environment [--version=1|2|3] [--by-uid] [--port=PORT] "
                     "[--folder=PATH] [--router=HOST:PORT]");
    exit(2);
}

static int64_t read_number(const char *text, int64_t most)
{
    int64_t number;
    if (text_parse_number(slice_of(text), &number) < 0 || number < 1 || number > most)
        refuse_arguments();
    return number;
}

static void read_arguments(int argc, char **argv, struct environment *environment,
                           const char **router)
{
    static const struct option options[] = {
        {"version", required_argument, NULL, 'v'}, {"by-uid", no_argument, NULL, 'u'},
        {"port", required_argument, NULL, 'p'},    {"folder", required_argument, NULL, 'f'},
        {"router", required_argument, NULL, 'r'},  {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'v')
            environment->version = read_number(optarg, NEWEST_VERSION);
        else if (option == 'u')
            environment->names_code_by_uid = true;
        else if (option == 'p')
            environment->address.port = (in_port_t)read_number(optarg, UINT16_MAX);
        else if (option == 'f')
            environment->folder = optarg;
        else if (option == 'r')
            *router = optarg;
        else
            refuse_arguments();
    }
    if (optind < argc)
        refuse_arguments();
}

/* Only then do we say `ready`, so that a pod in the pool has the image's start behind it. Not every
 * image has /healthz, and those that lack it answer with an error. */
static void await_image(const struct environment *environment)
{
    int64_t deadline_ms = clock_now_ms() + START_TIMEOUT_MS;
    while (!loopback_is_open(environment->address)) {
        if (clock_now_ms() > deadline_ms) {
            output_say(NULL, "the environment's image did not listen on port %d within two minutes",
                       environment->address.port);
            exit(1);
        }
        if (poll(&(struct pollfd){.fd = CONTROL_FD}, 1, KNOCK_MS) > 0)
            exit(0);
    }
}

int main(int argc, char **argv)
{
    mallopt(M_ARENA_MAX, 1);
    static struct environment environment = {
        .version = NEWEST_VERSION,
        .folder = "/userfunc",
        .address = {AF_INET, USUAL_PORT},
    };
    const char *router = "127.0.0.1:80";
    read_arguments(argc, argv, &environment, &router);
    await_image(&environment);
    environment.load = control_await_load();

    /* The image may use that port itself, and most functions call no other. */
    struct error err;
    if (environment_offer_router(&environment, router, &err) < 0)
        output_say(NULL, "router.fission.svc is out of reach: %s", err.message);
    if (environment_specialize(&environment, &err) < 0)
        control_fail("%s", err.message);
    control_say_loaded(NULL);
    environment_serve(&environment);
}
