/* Reads. etcd bounds a reply by keys and not by bytes, so a page is gathered in batches, all at
 * one revision, whose length follows the size of the values so far. */
#include "store/etcd.h"
#include "store/etcd_history.h"

enum { FIRST_BATCH = 16, BATCH_GROWTH = 8, LONGEST_BATCH = 4096, MOST_RESTARTS = 3 };
#define BATCH_BYTES ((size_t)MIB)

struct reading {
    struct etcd_job job;
    char *key, *from;
    bool prefix;
    size_t limit;

    int64_t etcd_revision; /* of the first batch; 0 until then */
    size_t batch, bytes;
    int restarts;
};

static void on_batch(const struct etcd_reply *reply, void *arg);

static json_t *keys_left(const struct reading *reading)
{
    const char *prefix = reading->job.prefix;
    const struct store_page *page = &reading->job.result.page;
    bool skips = reading->from && strcmp(reading->from, reading->key) > 0;
    json_t *first = page->count ? etcd_key_after(prefix, page->entries[page->count - 1].key, false)
                                : etcd_key(prefix, ETCD_DATA, skips ? reading->from : reading->key);
    return etcd_up_to(first, etcd_key_after(prefix, reading->key, reading->prefix));
}

static void ask_for_batch(struct reading *reading)
{
    struct etcd_job *job = &reading->job;
    size_t wanted = reading->limit ? reading->limit - job->result.page.count : SIZE_MAX;
    json_t *keys = keys_left(reading);
    etcd_with(keys, "limit", json_integer((json_int_t)MIN(reading->batch, wanted)));
    etcd_with(keys, "revision", json_integer(reading->etcd_revision));
    json_t *head = etcd_key(job->prefix, ETCD_HEAD, "");
    json_t *txn = json_pack("{s[oo]}", "success", etcd_get(keys), etcd_get(head));
    etcd_link_send(job->store->link, ETCD_TXN, txn, ETCD_IN_TURN, on_batch, reading);
}

static void start(struct reading *reading)
{
    struct store_page *page = &reading->job.result.page;
    store_page_release(page);
    /* The end of a lease is a change that leaves the head alone. */
    page->revision = etcd_history_revision(reading->job.store->history);
    reading->etcd_revision = 0;
    reading->bytes = 0;
    reading->batch = FIRST_BATCH;
    ask_for_batch(reading);
}

static bool is_full(const struct reading *reading)
{
    return reading->limit &&
           (reading->job.result.page.count == reading->limit || reading->bytes >= STORE_PAGE_BYTES);
}

static int take_batch(struct reading *reading, const json_t *reply)
{
    struct store_result *result = &reading->job.result;
    struct store_page *page = &result->page;
    if (reading->etcd_revision == 0) {
        int64_t head = etcd_number_at(etcd_first_found(reply, 1), "mod_revision") * ETCD_STRIDE;
        reading->etcd_revision = etcd_number_at(reply, "header.revision");
        bool etcd_went_back = page->revision > reading->etcd_revision * ETCD_STRIDE;
        page->revision = etcd_went_back ? head : MAX(page->revision, head);
    }

    const json_t *found = etcd_found(reply, 0);
    const json_t *kvs = json_at(found, "kvs");
    size_t taken = 0;
    for (; taken < json_array_size(kvs) && !is_full(reading); taken++) {
        AUTO_PAIR struct etcd_pair pair = {0};
        int r =
            etcd_pair_read(&pair, reading->job.prefix, json_array_get(kvs, taken), &result->error);
        if (r < 0)
            return r;
        store_page_append(page, &(struct store_entry){pair.key, pair.revision, pair.value});
        reading->bytes += pair.value.length;
    }
    page->more = taken < json_array_size(kvs) || (taken && json_bool_at(found, "more", false));
    return 0;
}

static void on_batch(const struct etcd_reply *reply, void *arg)
{
    struct reading *reading = arg;
    const struct store_page *page = &reading->job.result.page;
    int r = etcd_job_check(&reading->job, reply);
    if (r == -ERANGE && reading->restarts++ < MOST_RESTARTS) {
        start(reading);
        return;
    }
    if (r == -EFBIG && reading->batch > FIRST_BATCH) {
        reading->batch = FIRST_BATCH;
        ask_for_batch(reading);
        return;
    }
    if (r == 0)
        r = take_batch(reading, reply->json);
    if (r == 0 && page->more && !is_full(reading)) {
        size_t fitting = BATCH_BYTES / (reading->bytes / page->count + 1) + 1;
        size_t longest = MIN(reading->batch * BATCH_GROWTH, (size_t)LONGEST_BATCH);
        reading->batch = MIN(fitting, longest);
        ask_for_batch(reading);
        return;
    }
    etcd_job_finish(&reading->job, r);
    free(reading->key);
    free(reading->from);
    free(reading);
}

void etcd_read(struct store *store, const struct store_range *range, store_done_fn *done, void *arg)
{
    struct reading *reading = xmalloc(sizeof *reading);
    *reading = (struct reading){
        .job = etcd_job_make(store, done, arg),
        .key = xstrdup(range->key),
        .from = range->from ? xstrdup(range->from) : NULL,
        .prefix = range->prefix,
        .limit = range->limit,
    };
    start(reading);
}
