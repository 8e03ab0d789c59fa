/* driver.h: what a back end of the store implements. store.h has the contract of each call, and
 * tests/unit/store/contract_test.c holds every driver to it. */
#pragma once

#include "store/store.h"

/* A page of changes ends at either, and a page of keys at the size if it has a limit. */
enum { STORE_CHANGES_IN_A_PAGE = 1000 };
#define STORE_PAGE_BYTES ((size_t)(256 * KIB))

struct store_driver {
    const char *scheme;
    const char *tls_scheme; /* or NULL */
    /* location is what follows "SCHEME:" in the URL. */
    int (*open)(uv_loop_t *loop, const char *location, const struct store_options *options,
                struct store **ret, struct error *err);
    void (*read)(struct store *store, const struct store_range *range, store_done_fn *done,
                 void *arg);
    void (*watch)(struct store *store, const struct store_watch *watch, store_done_fn *done,
                  void *arg);
    void (*commit)(struct store *store, const struct store_commit *commit, store_done_fn *done,
                   void *arg);
    void (*lease)(struct store *store, const struct store_lease *lease, store_done_fn *done,
                  void *arg);
    void (*close)(struct store *store);
};

/* A member of each driver's own state. */
struct store {
    const struct store_driver *driver;
};

extern const struct store_driver store_sqlite, store_etcd;

/* Ends with NULL. */
extern const struct store_driver *const store_drivers[];

/* The values share the allocation of the key, which the caller frees. */
struct store_entry store_entry_copy(const struct store_entry *entry);

/* Copies the entry, with its key and values, to the end of the page. */
void store_page_append(struct store_page *page, const struct store_entry *entry);

/* Deep copies, each in one allocation, which the caller frees. */
struct store_commit *store_commit_copy(const struct store_commit *commit);
struct store_lease *store_lease_copy(const struct store_lease *lease);
