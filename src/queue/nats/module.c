/* kaon-queue-nats.so: a clerk whose depot is an index of a journal in JetStream. */
#include "queue/nats/journal.h"

static int open_queue(uv_loop_t *loop, const char *text, const struct queue_options *options,
                      struct queue **ret, struct error *err)
{
    struct location location;
    int r = location_parse(text, &location, err);
    if (r < 0)
        return error_wrap(err, r, "the queue's URL");

    struct journal *journal = journal_new(&location, options);
    *ret = clerk_open(loop, options, journal->depot, &journal->replica);
    return 0;
}

static int check_location(const char *text, struct error *err)
{
    struct location location;
    int r = location_parse(text, &location, err);
    if (r < 0)
        return error_wrap(err, r, "the queue's URL");
    location_release(&location);
    return 0;
}

__attribute__((visibility("default")))
const struct queue_module kaon_queue_module = {KAON_VERSION, open_queue, check_location};
