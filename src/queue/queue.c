#include "base/alloc.h"
#include "queue/driver.h"

const struct queue_driver *const queue_drivers[] = {&queue_sqlite, &queue_nats, NULL};

static const struct queue_driver *find_driver(const char *url, const char **ret_location)
{
    struct slice location = slice_of(url);
    struct slice scheme = slice_split(&location, ':');
    *ret_location = location.data;
    for (size_t i = 0; queue_drivers[i]; i++)
        if (slice_equal(scheme, slice_of(queue_drivers[i]->scheme)))
            return queue_drivers[i];
    return NULL;
}

static int refuse_url(struct error *err)
{
    return error_say(err, -EINVAL, "the queue's URL must start with nats:// or sqlite:");
}

int queue_check(const char *url, struct error *err)
{
    const char *location;
    const struct queue_driver *driver = find_driver(url, &location);
    if (!driver)
        return refuse_url(err);
    return driver->check ? driver->check(location, err) : 0;
}

bool queue_exists(const char *url)
{
    const char *location;
    const struct queue_driver *driver = find_driver(url, &location);
    return driver && driver->exists(location);
}

int queue_open(uv_loop_t *loop, const struct queue_options *options, struct queue **ret,
               struct error *err)
{
    const char *location;
    const struct queue_driver *driver = find_driver(options->url, &location);
    if (!driver)
        return refuse_url(err);
    return driver->open(loop, location, options, ret, err);
}

void queue_read(struct queue *queue, const struct queue_query *query, queue_done_fn *done,
                void *arg)
{
    queue->calls->read(queue, query, done, arg);
}

void queue_commit(struct queue *queue, struct queue_write *writes, size_t count,
                  queue_done_fn *done, void *arg)
{
    queue->calls->commit(queue, writes, count, done, arg);
}

void queue_export(struct queue *queue, const char *path, queue_done_fn *done, void *arg)
{
    queue->calls->export(queue, path, done, arg);
}

void queue_import(struct queue *queue, const char *path, queue_done_fn *done, void *arg)
{
    queue->calls->import(queue, path, done, arg);
}

bool queue_wind_down(struct queue *queue)
{
    return queue->calls->wind_down(queue);
}

void queue_close(struct queue *queue)
{
    queue->calls->close(queue);
}

void queue_result_append(struct queue_result *result, const struct queue_entry *entry)
{
    bool is_full = (result->count & (result->count - 1)) == 0; /* room doubles */
    if (is_full)
        result->entries = xrealloc(result->entries, MAX(2 * result->count, 1), sizeof *entry);
    result->entries[result->count++] = *entry;
}

void queue_result_release(struct queue_result *result)
{
    for (size_t i = 0; i < result->count; i++) {
        struct queue_entry *entry = &result->entries[i];
        free(entry->name);
        free(entry->function);
        free(entry->label);
        free(entry->summary);
        free(entry->event);
        free(entry->text);
    }
    free(take_ptr(&result->entries));
    result->count = 0;
}
