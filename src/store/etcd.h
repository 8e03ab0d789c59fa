/* etcd.h: what the parts of the etcd driver share. */
#pragma once

#include "store/driver.h"
#include "store/etcd_format.h"
#include "store/etcd_link.h"

#define ETCD_TXN "/v3/kv/txn"

struct etcd_store {
    struct store store;
    struct etcd_url url;
    struct etcd_link *link;
    struct etcd_history *history;
    int64_t swept_ms; /* when old receipts were last deleted */
};

/* A member of the state of each call. */
struct etcd_job {
    struct etcd_store *store;
    const char *prefix;
    struct store_result result;
    store_done_fn *done;
    void *arg;
};

struct etcd_job etcd_job_make(struct store *store, store_done_fn *done, void *arg);

/* Calls done. Watches that follow will reach at least the revision of the result's page. */
void etcd_job_finish(struct etcd_job *job, int code);

/* Returns the reply's code, and copies its error to the result. */
int etcd_job_check(struct etcd_job *job, const struct etcd_reply *reply);

void etcd_read(struct store *store, const struct store_range *range, store_done_fn *done,
               void *arg);
void etcd_commit(struct store *store, const struct store_commit *commit, store_done_fn *done,
                 void *arg);
void etcd_lease(struct store *store, const struct store_lease *lease, store_done_fn *done,
                void *arg);
