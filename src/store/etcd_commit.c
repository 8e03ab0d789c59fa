/* Commits. A transaction whose answer is lost is sent again, so each has a receipt: the first copy
 * to arrive writes there whether it took effect, and any other only reads that.
 *
 * Guards too many for one transaction are checked beforehand, in batches. The transaction then
 * requires only that nothing near them has changed since, and is prepared anew if something has. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/random.h"
#include "store/etcd.h"
#include "store/etcd_txn.h"

enum { GUARDS_IN_A_BATCH = 64, MOST_ROUNDS = 50 };

/* Far longer than a transaction is repeated, or than controllers' clocks differ. */
#define RECEIPT_LIFE_MS (10 * MINUTE_MS)

#define APPLIED SLICE("applied")
#define REFUSED SLICE("refused")

struct committing {
    struct etcd_job job;
    struct store_commit *commit;
    char *receipt;

    size_t checked;     /* how many guards were found to hold */
    int64_t checked_at; /* the revision of etcd when the first were */
    json_t *compares;   /* of the transaction to come */
    int rounds;
};

static void start(struct committing *committing);

static void finish(struct committing *committing, int code)
{
    etcd_job_finish(&committing->job, code);
    json_decref(committing->compares);
    free(committing->receipt);
    free(committing->commit);
    free(committing);
}

static void finish_stale(struct committing *committing)
{
    finish(committing, error_say(&committing->job.result.error, -ESTALE,
                                 "something that the write depends on has changed"));
}

static void finish_at(struct committing *committing, int64_t etcd_revision)
{
    committing->job.result.page.revision = etcd_revision * ETCD_STRIDE;
    finish(committing, 0);
}

static void finish_in_doubt(struct committing *committing, const struct etcd_reply *reply)
{
    finish(committing,
           error_say(&committing->job.result.error, reply->code,
                     "the change may or may not have been stored: %s", reply->error.message));
}

static bool has_many_guards(const struct committing *committing)
{
    return committing->commit->guard_count > ETCD_MOST_GUARDS;
}

static json_t *receipt_key(const struct committing *committing)
{
    return etcd_key(committing->job.prefix, ETCD_RECEIPTS, committing->receipt);
}

static bool says_applied(const json_t *receipt)
{
    AUTO_JSON json_t *applied = etcd_bytes(APPLIED);
    return json_equal(json_at(receipt, "value"), applied);
}

static void on_receipt(const struct etcd_reply *reply, void *arg)
{
    struct committing *committing = arg;
    const json_t *receipt = etcd_first_found(reply->json, 0);
    if (reply->code < 0)
        finish_in_doubt(committing, reply);
    else if (says_applied(receipt))
        finish_at(committing, etcd_number_at(receipt, "mod_revision"));
    else
        finish(committing, -ENOSPC);
}

static void on_refused(struct committing *committing, const json_t *reply)
{
    const json_t *inner = json_at(json_array_get(json_at(reply, "responses"), 0), "response_txn");
    const json_t *receipt = etcd_first_found(inner, 0);
    if (says_applied(receipt))
        finish_at(committing, etcd_number_at(receipt, "mod_revision"));
    else if (has_many_guards(committing) && ++committing->rounds < MOST_ROUNDS)
        start(committing);
    else
        finish_stale(committing);
}

static void on_committed(const struct etcd_reply *reply, void *arg)
{
    struct committing *committing = arg;
    int r = etcd_job_check(&committing->job, reply);
    if (r == -ENOSPC) {
        /* etcd may say this of the very write that filled it, having applied it. */
        json_t *txn = json_pack("{s[o]}", "success", etcd_get(receipt_key(committing)));
        etcd_link_send(committing->job.store->link, ETCD_TXN, txn, ETCD_URGENT, on_receipt, arg);
    } else if (r < 0 && reply->in_doubt && r != -EFBIG) {
        finish_in_doubt(committing, reply);
    } else if (r < 0) {
        finish(committing, r);
    } else if (json_bool_at(reply->json, "succeeded", false)) {
        finish_at(committing, etcd_number_at(reply->json, "header.revision"));
    } else {
        on_refused(committing, reply->json);
    }
}

static void sweep_receipts(struct etcd_store *store, json_t *operations, int64_t now_ms)
{
    if (now_ms - store->swept_ms < MINUTE_MS)
        return;
    store->swept_ms = now_ms;
    AUTO_FREE char *oldest = xasprintf("%013" PRId64, now_ms - RECEIPT_LIFE_MS);
    json_t *old = etcd_up_to(etcd_key(store->url.prefix, ETCD_RECEIPTS, ""),
                             etcd_key(store->url.prefix, ETCD_RECEIPTS, oldest));
    json_array_append_new(operations, etcd_delete(old));
}

static void send_transaction(struct committing *committing)
{
    struct etcd_job *job = &committing->job;
    int64_t now_ms = clock_wall_ms();
    AUTO_FREE char *id = random_hex(8);
    free(committing->receipt);
    committing->receipt = xasprintf("%013" PRId64 "-%s", now_ms, id);

    json_t *is_first = etcd_compare(receipt_key(committing), "EQUAL", 0);
    json_t *compares = take_ptr(&committing->compares);
    json_array_append(compares, is_first);

    json_t *success = etcd_txn_changes(job->prefix, committing->commit);
    json_array_append_new(success, etcd_put(receipt_key(committing), etcd_bytes(APPLIED)));
    sweep_receipts(job->store, success, now_ms);

    /* A refusal is recorded too, or a copy still on its way could find the guards true again. */
    json_t *failure = json_pack("[{s{s[o] s[o] s[o]}}]", "request_txn", "compare", is_first,
                                "success", etcd_put(receipt_key(committing), etcd_bytes(REFUSED)),
                                "failure", etcd_get(receipt_key(committing)));
    json_t *txn =
        json_pack("{so so so}", "compare", compares, "success", success, "failure", failure);
    etcd_link_send(job->store->link, ETCD_TXN, txn, ETCD_IN_TURN, on_committed, committing);
}

static size_t batch_length(const struct committing *committing)
{
    return MIN(committing->commit->guard_count - committing->checked, (size_t)GUARDS_IN_A_BATCH);
}

static void check_batch(struct committing *committing);

static void on_checked(const struct etcd_reply *reply, void *arg)
{
    struct committing *committing = arg;
    const char *prefix = committing->job.prefix;
    if (etcd_job_check(&committing->job, reply) < 0) {
        finish(committing, reply->code);
        return;
    }
    if (!json_bool_at(reply->json, "succeeded", false)) {
        finish_stale(committing);
        return;
    }
    if (committing->checked == 0)
        committing->checked_at = etcd_number_at(reply->json, "header.revision");

    /* A lease ends without a commit, so its guard stays as it is. */
    size_t length = batch_length(committing);
    for (size_t i = 0; i < length; i++)
        if (etcd_number_at(etcd_first_found(reply->json, i), "lease"))
            etcd_txn_guard(committing->compares, prefix,
                           &committing->commit->guards[committing->checked + i]);

    committing->checked += length;
    if (batch_length(committing)) {
        check_batch(committing);
        return;
    }
    etcd_txn_cover(committing->compares, prefix, committing->commit, committing->checked_at);
    send_transaction(committing);
}

static void check_batch(struct committing *committing)
{
    const char *prefix = committing->job.prefix;
    json_t *compares = json_array(), *reads = json_array();
    for (size_t i = 0; i < batch_length(committing); i++) {
        const struct store_guard *guard = &committing->commit->guards[committing->checked + i];
        json_t *key = etcd_with(etcd_data(prefix, guard->key, false), "keys_only", json_true());
        etcd_txn_guard(compares, prefix, guard);
        json_array_append_new(reads, etcd_get(key));
    }
    json_t *txn = json_pack("{so so}", "compare", compares, "success", reads);
    etcd_link_send(committing->job.store->link, ETCD_TXN, txn, ETCD_IN_TURN, on_checked,
                   committing);
}

static void start(struct committing *committing)
{
    committing->compares = json_array();
    committing->checked = 0;
    if (has_many_guards(committing)) {
        check_batch(committing);
        return;
    }
    for (size_t i = 0; i < committing->commit->guard_count; i++)
        etcd_txn_guard(committing->compares, committing->job.prefix,
                       &committing->commit->guards[i]);
    send_transaction(committing);
}

void etcd_commit(struct store *store, const struct store_commit *commit, store_done_fn *done,
                 void *arg)
{
    struct committing *committing = xmalloc(sizeof *committing);
    *committing = (struct committing){
        .job = etcd_job_make(store, done, arg),
        .commit = store_commit_copy(commit),
    };
    start(committing);
}
