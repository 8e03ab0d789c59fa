#include "pod/build_output.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/work.h"

enum { PIECE_SIZE = 256 * 1024 };

struct delivery {
    struct http_request *request; /* NULL once the builder has left */
    int bundle;
    off_t offset, size;
    bool is_reading;
    ssize_t got;
    char piece[PIECE_SIZE];
};

static void read_piece(void *arg)
{
    struct delivery *delivery = arg;
    delivery->got = pread(delivery->bundle, delivery->piece, PIECE_SIZE, delivery->offset);
}

static void go_on(void *arg);

static void on_read(void *arg)
{
    struct delivery *delivery = arg;
    delivery->is_reading = false;
    if (!delivery->request || delivery->got <= 0) {
        if (delivery->request)
            http_response_abort(delivery->request);
        free(delivery);
        return;
    }
    http_response_write(delivery->request, (struct slice){delivery->piece, (size_t)delivery->got});
    delivery->offset += delivery->got;
    go_on(delivery);
}

static void go_on(void *arg)
{
    struct delivery *delivery = arg;
    if (delivery->offset == delivery->size) {
        http_response_end(delivery->request);
        free(delivery);
    } else if (!delivery->is_reading && !http_response_is_congested(delivery->request)) {
        delivery->is_reading = true;
        work_submit(http_request_loop(delivery->request), read_piece, on_read, delivery);
    }
}

static void on_abort(void *arg)
{
    struct delivery *delivery = arg;
    delivery->request = NULL;
    if (!delivery->is_reading)
        free(delivery);
}

void build_output_serve(struct http_request *request, int bundle)
{
    static const struct http_request_events events = {.on_drain = go_on, .on_abort = on_abort};
    struct stat status;
    if (fstat(bundle, &status) < 0) {
        http_respond_problem(request, 500, "the output cannot be read: %s", strerror(errno));
        return;
    }
    struct delivery *delivery = xcalloc(1, sizeof *delivery);
    delivery->request = request;
    delivery->bundle = bundle;
    delivery->size = status.st_size;

    http_request_listen(request, &events, delivery);
    http_response_begin(request, 200);
    http_response_header(request, SLICE("content-type"), SLICE("application/x-tar"));
    http_response_body(request, status.st_size);
    go_on(delivery);
}
