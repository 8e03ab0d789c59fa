#include "controller/usage.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "controller/lookup.h"
#include "controller/usage_keeper.h"
#include "controller/usage_view.h"

enum {
    MOST_LISTINGS = 64,
    FUNCTIONS_IN_A_PIECE = 200,
    PAUSE_MS = 1, /* a timer that is due at once would run before any other request */
};

struct delivery {
    struct reply reply;
    struct usage_waiter waiter;
    int64_t batch;
    struct buffer rows;
};

struct enquiry {
    struct reply reply;
    struct usage_waiter waiter;
    char *namespace, *name;
    char *uid; /* NULL until the function has been found */
    enum usage_range_id range;
};

struct listing {
    struct reply reply;
    struct usage_waiter waiter;
    struct timer *pause;
    struct buffer uids; /* each on a line; a copy, since the book changes between pieces */
    struct slice rest;  /* of them */
    size_t count;       /* sent so far */
};

static bool is_kept(const struct call *call)
{
    if (!call->controller->role->settings.metrics)
        http_respond_problem(call->request, 404, "the server's settings have \"metrics: false\"");
    return call->controller->role->settings.metrics;
}

/* Receiving */

static bool take_delivery(struct reply *reply)
{
    struct delivery *delivery = CONTAINER_OF(reply, struct delivery, reply);
    if (!usage_keeper_book(&delivery->waiter))
        return false;
    usage_keeper_add(reply->controller->usage, delivery->batch, buffer_slice(&delivery->rows));
    call_answer_empty(reply_detach(reply));
    return true;
}

static void release_delivery(struct reply *reply)
{
    AUTO_FREE struct delivery *delivery = CONTAINER_OF(reply, struct delivery, reply);
    list_remove(&delivery->waiter.node);
    buffer_release(&delivery->rows);
}

void usage_receive(const struct call *call)
{
    static const struct reply_type type = {.fetch = take_delivery, .release = release_delivery};

    int64_t batch = 0;
    if (!is_kept(call) || !call_number(call, "batch", &batch))
        return;
    struct delivery *delivery = xmalloc(sizeof *delivery);
    *delivery = (struct delivery){.waiter.reply = &delivery->reply, .batch = batch};
    buffer_append(&delivery->rows, call->body);
    reply_start(&delivery->reply, &type, call);
}

/* One function */

static void on_function_found(struct store_result *result, void *arg)
{
    struct enquiry *enquiry = arg;
    int r = lookup_uid(result, enquiry->namespace, enquiry->name, &enquiry->uid);
    if (reply_resume(&enquiry->reply, r, &result->error))
        reply_pump(&enquiry->reply);
}

static bool fetch_series(struct reply *reply)
{
    struct enquiry *enquiry = CONTAINER_OF(reply, struct enquiry, reply);
    if (!enquiry->uid) {
        lookup_function(reply->controller->store, enquiry->namespace, enquiry->name,
                        on_function_found, enquiry);
        return true;
    }
    const struct usage_book *book = usage_keeper_book(&enquiry->waiter);
    if (!book)
        return false;

    AUTO_BUFFER struct buffer body = {0};
    const struct usage_record *record = map_get(&book->records, slice_of(enquiry->uid));
    usage_view_series(record, enquiry->range, clock_wall_ms(), &body);
    buffer_append_byte(&body, '\n');
    reply->length = (int64_t)body.length;
    reply_write(reply, buffer_slice(&body));
    reply_end(reply);
    return true;
}

static void release_enquiry(struct reply *reply)
{
    AUTO_FREE struct enquiry *enquiry = CONTAINER_OF(reply, struct enquiry, reply);
    list_remove(&enquiry->waiter.node);
    free(enquiry->namespace);
    free(enquiry->name);
    free(enquiry->uid);
}

/* False once it has answered that the request is wrong. */
static bool read_range(const struct call *call, enum usage_range_id *ret)
{
    AUTO_FREE char *name = http_request_parameter(call->request, "range");
    for (enum usage_range_id id = USAGE_HOUR; id < USAGE_RANGES; id++) {
        if (!name || text_equal(name, usage_ranges[id].name)) {
            *ret = id;
            return true;
        }
    }
    http_respond_problem(call->request, 400, "the parameter range must be 1h or 24h");
    return false;
}

void usage_get(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_series, release_enquiry};

    enum usage_range_id range;
    if (!is_kept(call) || !read_range(call, &range))
        return;
    struct enquiry *enquiry = xmalloc(sizeof *enquiry);
    *enquiry = (struct enquiry){
        .waiter.reply = &enquiry->reply,
        .namespace = xstrdup(call->namespace),
        .name = xstrdup(call->name),
        .range = range,
    };
    reply_start(&enquiry->reply, &type, call);
}

/* Every function */

static void begin_listing(struct listing *listing, const struct usage_book *book)
{
    MAP_FOR_EACH(entry, &book->records) {
        const struct usage_record *record = entry->value;
        if (!identity_reaches(&listing->reply.identity, record->namespace))
            continue;
        buffer_append(&listing->uids, slice_of(entry->key));
        buffer_append_byte(&listing->uids, '\n');
    }
    listing->rest = buffer_slice(&listing->uids);
    /* It only reads memory from here on, so a slow client need not hold up a change of leader. */
    listing->reply.is_leaders = false;
    reply_write(&listing->reply, SLICE("{\"items\":["));
}

static bool fetch_summaries(struct reply *reply)
{
    struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    const struct usage_book *book = usage_keeper_book(&listing->waiter);
    if (!book)
        return false;
    if (!reply->begun)
        begin_listing(listing, book);

    AUTO_BUFFER struct buffer piece = {0};
    int64_t now_ms = clock_wall_ms();
    for (size_t i = 0; i < FUNCTIONS_IN_A_PIECE && listing->rest.length; i++) {
        const struct usage_record *record =
            map_get(&book->records, slice_split(&listing->rest, '\n'));
        if (!record || !usage_view_is_recent(record, now_ms))
            continue;
        if (listing->count++)
            buffer_append_byte(&piece, ',');
        usage_view_summary(record, now_ms, &piece);
    }
    if (listing->rest.length) {
        reply_write(reply, buffer_slice(&piece));
        timer_start(listing->pause, PAUSE_MS);
        return false;
    }
    buffer_append(&piece, SLICE("]}\n"));
    reply_write(reply, buffer_slice(&piece));
    reply_end(reply);
    return true;
}

static void on_paused(void *reply)
{
    reply_pump(reply);
}

static void release_listing(struct reply *reply)
{
    AUTO_FREE struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    list_remove(&listing->waiter.node);
    timer_free(listing->pause);
    buffer_release(&listing->uids);
}

void usage_list(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_summaries, release_listing};

    if (!is_kept(call))
        return;
    if (replies_count(call->controller, &type) >= MOST_LISTINGS) {
        http_respond_problem(call->request, 503, "%d lists of usage are being sent; try again",
                             MOST_LISTINGS);
        return;
    }
    struct listing *listing = xmalloc(sizeof *listing);
    *listing = (struct listing){
        .waiter.reply = &listing->reply,
        .pause = timer_new(call->controller->role->loop, on_paused, &listing->reply),
    };
    reply_start(&listing->reply, &type, call);
}
