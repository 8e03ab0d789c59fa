/* The SQLite driver: the depot's file is the queue. */
#include "base/alloc.h"
#include "queue/clerk.h"

static bool sqlite_exists(const char *location)
{
    return access(location, F_OK) == 0;
}

static int sqlite_open(uv_loop_t *loop, const char *location, const struct queue_options *options,
                       struct queue **ret, struct error *err)
{
    (void)err;
    struct depot *depot = depot_new(location, options->capacity, options->retention_ms);
    *ret = clerk_open(loop, options, depot, NULL);
    return 0;
}

const struct queue_driver queue_sqlite = {"sqlite", sqlite_exists, sqlite_open};
