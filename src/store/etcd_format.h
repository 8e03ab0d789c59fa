/* etcd_format.h: how the store lies in etcd, and the pieces of requests that speak of it.
 *
 *   PREFIX/data/KEY            a key of the store
 *   PREFIX/head                written by every commit
 *   PREFIX/receipts/TIME-ID    what became of one commit
 *   PREFIX/removal             written by every commit that deletes
 *
 * etcd gives a whole transaction one revision, and the store gives each change its own:
 *
 *   revision = etcd's revision * ETCD_STRIDE - distance
 *
 * where the distance counts back from the transaction's last change. A value begins with its
 * distance in six digits, then has "=" and its bytes, or "z", its length, ":" and a zlib stream.
 * This is a released format: docs/etcd.md describes it. */
#pragma once

#include "base/json.h"
#include "store/store.h"

#define ETCD_STRIDE ((int64_t)1000000)

#define ETCD_DATA "data/"
#define ETCD_HEAD "head"
#define ETCD_RECEIPTS "receipts/"
#define ETCD_REMOVAL "removal"

/* The revision of etcd in which a change was made. */
static inline int64_t etcd_revision_holding(int64_t revision)
{
    return revision / ETCD_STRIDE + (revision % ETCD_STRIDE > 0);
}

/* The gateway writes 64-bit numbers as strings, and leaves out those that are 0. */
int64_t etcd_number_at(const json_t *json, const char *path);

/* Requests. Each of these returns a new reference, and takes those that it is given. */

json_t *etcd_bytes(struct slice bytes);

/* {key}, for PREFIX/FOLDER and key. */
json_t *etcd_key(const char *prefix, const char *folder, const char *key);

/* Makes keys reach from its key up to, but not including, that of end. */
json_t *etcd_up_to(json_t *keys, json_t *end);

/* The first key after one of the store's, or after all that start with it. */
json_t *etcd_key_after(const char *prefix, const char *key, bool is_prefix);

/* One key of the store, or all that start with it. */
json_t *etcd_data(const char *prefix, const char *key, bool is_prefix);

/* Sets a member of object, and returns object. */
json_t *etcd_with(json_t *object, const char *name, json_t *value);

/* The operations of a transaction. */
json_t *etcd_get(json_t *keys);
json_t *etcd_put(json_t *key, json_t *value);
json_t *etcd_delete(json_t *keys);
json_t *etcd_touch(const char *prefix, const char *name);

/* That each key's revision in etcd is "EQUAL" to this one, or "LESS". An absent key's is 0. */
json_t *etcd_compare(json_t *keys, const char *relation, int64_t revision);

json_t *etcd_value(int64_t distance, struct slice bytes);

/* Sorts just before every value with this distance. */
json_t *etcd_value_floor(int64_t distance);

/* Replies */

/* What a transaction's operation at index found. Borrowed. */
const json_t *etcd_found(const json_t *reply, size_t index);

/* The first key and value in that, or NULL. */
const json_t *etcd_first_found(const json_t *reply, size_t index);

/* One of etcd's keys with its value, decoded. Start from all zeros. */
struct etcd_pair {
    struct buffer whole_key, bytes;
    char *key; /* the store's; NULL if it is not under ETCD_DATA */
    struct slice value;
    int64_t revision;
};

void etcd_pair_read_key(struct etcd_pair *pair, const char *prefix, const json_t *kv);

/* Reads both. -EPROTO unless it is a key of the store, with a value in its format. */
int etcd_pair_read(struct etcd_pair *pair, const char *prefix, const json_t *kv, struct error *err);

void etcd_pair_release(struct etcd_pair *pair);
#define AUTO_PAIR CLEANUP(etcd_pair_release)
