/* The etcd driver. etcd_format.h says what it keeps there. */
#include "store/etcd.h"

#include "store/etcd_history.h"

struct etcd_job etcd_job_make(struct store *store, store_done_fn *done, void *arg)
{
    struct etcd_store *etcd = CONTAINER_OF(store, struct etcd_store, store);
    return (struct etcd_job){.store = etcd, .prefix = etcd->url.prefix, .done = done, .arg = arg};
}

void etcd_job_finish(struct etcd_job *job, int code)
{
    job->result.code = code;
    etcd_history_expect(job->store->history, job->result.page.revision);
    job->done(&job->result, job->arg);
    store_page_release(&job->result.page);
}

int etcd_job_check(struct etcd_job *job, const struct etcd_reply *reply)
{
    if (reply->code < 0)
        job->result.error = reply->error;
    return reply->code;
}

static void etcd_watch(struct store *store, const struct store_watch *watch, store_done_fn *done,
                       void *arg)
{
    etcd_history_watch(CONTAINER_OF(store, struct etcd_store, store)->history, watch, done, arg);
}

static void etcd_close(struct store *base)
{
    AUTO_FREE struct etcd_store *store = CONTAINER_OF(base, struct etcd_store, store);
    etcd_history_stop(store->history);
    etcd_link_free(store->link);
    etcd_history_free(store->history);
    etcd_url_release(&store->url);
}

static int check_files(const struct etcd_url *url, struct error *err)
{
    const char *paths[] = {url->ca, url->certificate, url->key};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (paths[i] && access(paths[i], R_OK) < 0)
            return error_set(err, -errno, "read %s, which etcd's URL names", paths[i]);
    return 0;
}

/* Asks nothing of etcd: if that is down, the first call says so. */
static int etcd_open(uv_loop_t *loop, const char *location, const struct store_options *options,
                     struct store **ret, struct error *err)
{
    (void)location; /* The scheme matters too. */
    AUTO_FREE struct etcd_store *store = xcalloc(1, sizeof *store);
    int r = etcd_url_parse(options->url, &store->url, err);
    if (r == 0)
        r = check_files(&store->url, err);
    if (r < 0) {
        etcd_url_release(&store->url);
        return r;
    }
    store->store.driver = &store_etcd;
    store->link = etcd_link_new(loop, &store->url);
    store->history = etcd_history_new(loop, store->link, store->url.prefix, options);
    *ret = &take_ptr(&store)->store;
    return 0;
}

const struct store_driver store_etcd = {
    .scheme = "etcd",
    .tls_scheme = "etcds",
    .open = etcd_open,
    .read = etcd_read,
    .watch = etcd_watch,
    .commit = etcd_commit,
    .lease = etcd_lease,
    .close = etcd_close,
};
