/* Leases, as keys attached to etcd's own. Every step ends by reading the key, and what it then is
 * decides the next, so any step may be repeated, and any controller can renew any lease. */
#include <inttypes.h>

#include "base/clock.h"
#include "store/etcd.h"

enum { MOST_STEPS = 8 };

struct leasing {
    struct etcd_job job;
    struct store_lease *lease;
    int64_t granted; /* the ID of a lease of etcd's that this call has made, or 0 */
    int steps;
};

static void on_key(const struct etcd_reply *reply, void *arg);

static void finish(struct leasing *leasing, int code)
{
    etcd_job_finish(&leasing->job, code);
    free(leasing->lease);
    free(leasing);
}

static json_t *key_of(const struct leasing *leasing)
{
    return etcd_data(leasing->job.prefix, leasing->lease->key, false);
}

static void ask(struct leasing *leasing, const char *path, json_t *body, etcd_done_fn *done)
{
    etcd_link_send(leasing->job.store->link, path, body, ETCD_URGENT, done, leasing);
}

static json_t *reads(const struct leasing *leasing)
{
    json_t *head = etcd_key(leasing->job.prefix, ETCD_HEAD, "");
    return json_pack("[oo]", etcd_get(key_of(leasing)), etcd_get(head));
}

static void look(struct leasing *leasing)
{
    ask(leasing, ETCD_TXN, json_pack("{so}", "success", reads(leasing)), on_key);
}

/* Takes operation, and applies it if the key still has that revision of etcd. */
static void change_and_look(struct leasing *leasing, int64_t etcd_revision, json_t *operation)
{
    json_t *unchanged = etcd_compare(key_of(leasing), "EQUAL", etcd_revision);
    json_t *failure = reads(leasing);
    json_t *success = json_pack("[oo]", operation, etcd_touch(leasing->job.prefix, ETCD_HEAD));
    json_array_extend(success, failure);
    ask(leasing, ETCD_TXN,
        json_pack("{s[o] so so}", "compare", unchanged, "success", success, "failure", failure),
        on_key);
}

static void on_granted(const struct etcd_reply *reply, void *arg)
{
    struct leasing *leasing = arg;
    if (etcd_job_check(&leasing->job, reply) < 0) {
        finish(leasing, reply->code);
        return;
    }
    leasing->granted = etcd_number_at(reply->json, "ID");
    json_t *key = etcd_with(key_of(leasing), "lease", json_integer(leasing->granted));
    change_and_look(leasing, 0, etcd_put(key, etcd_value(0, leasing->lease->holder)));
}

static void on_renewed(const struct etcd_reply *reply, void *arg)
{
    struct leasing *leasing = arg;
    int64_t ttl_s = etcd_number_at(reply->json, "result.TTL");
    if (etcd_job_check(&leasing->job, reply) < 0)
        finish(leasing, reply->code);
    else if (ttl_s == 0) /* It has just ended. */
        look(leasing);
    else if (ttl_s * SECOND_MS < leasing->lease->ttl_ms)
        finish(leasing, error_say(&leasing->job.result.error, -EINVAL,
                                  "%s was taken for %" PRId64 "s, and cannot be renewed for longer",
                                  leasing->lease->key, ttl_s));
    else
        finish(leasing, 0);
}

static void on_free(struct leasing *leasing)
{
    json_int_t ttl_s = (leasing->lease->ttl_ms + SECOND_MS - 1) / SECOND_MS;
    if (ttl_s == 0)
        finish(leasing, 0);
    else
        ask(leasing, "/v3/lease/grant", json_pack("{sI}", "TTL", ttl_s), on_granted);
}

static void on_held(struct leasing *leasing, const json_t *kv)
{
    struct store_result *result = &leasing->job.result;
    AUTO_PAIR struct etcd_pair pair = {0};
    int r = etcd_pair_read(&pair, leasing->job.prefix, kv, &result->error);
    if (r < 0) {
        finish(leasing, r);
        return;
    }
    store_page_append(&result->page, &(struct store_entry){pair.key, pair.revision, pair.value});

    json_int_t id = etcd_number_at(kv, "lease");
    if (!slice_equal(pair.value, leasing->lease->holder))
        finish(leasing, error_say(&result->error, -EBUSY, "%s has another holder", pair.key));
    else if (leasing->lease->ttl_ms == 0 || id == 0) /* A key that would never end is made anew. */
        change_and_look(leasing, etcd_number_at(kv, "mod_revision"), etcd_delete(key_of(leasing)));
    else if (id == leasing->granted)
        finish(leasing, 0);
    else
        ask(leasing, "/v3/lease/keepalive", json_pack("{sI}", "ID", id), on_renewed);
}

static void on_key(const struct etcd_reply *reply, void *arg)
{
    struct leasing *leasing = arg;
    struct store_result *result = &leasing->job.result;
    store_page_release(&result->page);
    int r = etcd_job_check(&leasing->job, reply);
    if ((r == 0 || r == -ENOENT) && ++leasing->steps > MOST_STEPS)
        r = error_say(&result->error, -EHOSTDOWN, "etcd does not keep the lease %s",
                      leasing->lease->key);
    if (r == -ENOENT) { /* What was granted has ended before the key could be attached. */
        look(leasing);
        return;
    }
    if (r < 0) {
        finish(leasing, r);
        return;
    }

    size_t count = json_array_size(json_at(reply->json, "responses"));
    const json_t *kv = etcd_first_found(reply->json, count - 2);
    const json_t *head = etcd_first_found(reply->json, count - 1);
    result->page.revision = etcd_number_at(head, "mod_revision") * ETCD_STRIDE;
    if (kv)
        on_held(leasing, kv);
    else
        on_free(leasing);
}

void etcd_lease(struct store *store, const struct store_lease *lease, store_done_fn *done,
                void *arg)
{
    struct leasing *leasing = xmalloc(sizeof *leasing);
    *leasing = (struct leasing){etcd_job_make(store, done, arg), store_lease_copy(lease)};
    look(leasing);
}
