/* etcd_txn.h: guards and changes as the compares and operations of a transaction.
 *
 * etcd allows 128 to a transaction, counting the longest list at each depth of nesting. */
#pragma once

#include "store/etcd_format.h"

/* A guard takes up to two compares. With more guards than this, use etcd_txn_cover. */
enum { ETCD_MOST_GUARDS = 20 };

void etcd_txn_guard(json_t *compares, const char *prefix, const struct store_guard *guard);

/* Appends a few compares that hold only if no commit has changed a guarded key since that revision
 * of etcd. Changes to the keys' neighbours, and any deletion, fail them too. */
void etcd_txn_cover(json_t *compares, const char *prefix, const struct store_commit *commit,
                    int64_t etcd_revision);

/* A new array of operations, with room for a few more. */
json_t *etcd_txn_changes(const char *prefix, const struct store_commit *commit);
