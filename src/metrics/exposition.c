#include "metrics/exposition.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "metrics/registry.h"

enum {
    PIECE_BYTES = 128 * KIB,
    PAUSE_MS = 1, /* a timer that is due at once would run before any other request */
};

struct exposition {
    struct http_request *request;
    struct list reports;
    struct rendering rendering;
    struct timer *pause;
    size_t *under_way;
};

static void exposition_free(void *arg)
{
    struct exposition *exposition = arg;
    while (exposition->reports.first)
        metrics_report_free(LIST_FIRST(&exposition->reports, struct metrics_report, node));
    timer_free(exposition->pause);
    --*exposition->under_way;
    free(exposition);
}

static void send_piece(void *arg)
{
    struct exposition *exposition = arg;
    AUTO_BUFFER struct buffer piece = {0};
    bool has_more = rendering_continue(&exposition->rendering, PIECE_BYTES, &piece);
    if (piece.length)
        http_response_write(exposition->request, buffer_slice(&piece));

    if (!has_more) {
        http_response_end(exposition->request);
        exposition_free(exposition);
    } else if (!http_response_is_congested(exposition->request)) {
        timer_start(exposition->pause, PAUSE_MS);
    }
}

static void on_drain(void *arg)
{
    struct exposition *exposition = arg;
    timer_start_by(exposition->pause, PAUSE_MS);
}

void exposition_send(struct http_request *request, enum metrics_format format, struct list *reports,
                     bool is_complete, size_t *under_way)
{
    static const struct http_request_events events = {.on_drain = on_drain,
                                                      .on_abort = exposition_free};

    struct exposition *exposition = xmalloc(sizeof *exposition);
    *exposition = (struct exposition){
        .request = request,
        .rendering = {format, &exposition->reports, clock_wall_ms(), is_complete},
        .pause = timer_new(http_request_loop(request), send_piece, exposition),
        .under_way = under_way,
    };
    ++*under_way;
    while (reports->first)
        list_append(&exposition->reports, reports->first);

    http_request_listen(request, &events, exposition);
    http_response_begin(request, 200);
    http_response_header(request, SLICE("Content-Type"), slice_of(metrics_content_type(format)));
    http_response_body(request, HTTP_LENGTH_UNKNOWN);
    send_piece(exposition);
}

bool exposition_admit(struct http_request *request, size_t under_way)
{
    if (under_way < EXPOSITION_MOST_SCRAPES)
        return true;
    AUTO_FREE char *detail = xasprintf("%d scrapes are under way already", EXPOSITION_MOST_SCRAPES);
    http_response_begin(request, 429);
    http_response_header(request, SLICE("Retry-After"), SLICE("1"));
    http_response_problem(request, detail, NULL);
    return false;
}

/* A process's own scrapes */

struct own_scrape {
    struct http_request *request; /* NULL once its client has left */
};

static size_t own_under_way;

static void on_own_abort(void *arg)
{
    struct own_scrape *scrape = arg;
    scrape->request = NULL;
}

static void on_own_gathered(struct metrics_report *report, void *arg)
{
    AUTO_FREE struct own_scrape *scrape = arg;
    own_under_way--;
    if (!scrape->request) {
        metrics_report_free(report);
        return;
    }
    struct list reports = {0};
    list_append(&reports, &report->node);
    exposition_send(scrape->request, METRICS_TEXT, &reports, true, &own_under_way);
}

static void serve_own(struct http_request *request)
{
    static const struct http_request_events events = {.on_abort = on_own_abort};

    if (!exposition_admit(request, own_under_way))
        return;
    struct own_scrape *scrape = xmalloc(sizeof *scrape);
    scrape->request = request;
    own_under_way++;
    http_request_listen(request, &events, scrape);
    metrics_gather(http_request_loop(request), NULL, on_own_gathered, scrape);
}

void exposition_offer(struct probes *probes)
{
    if (text_equal(getenv("KAON_POD_METRICS"), "true"))
        probes->serve_metrics = serve_own;
}
