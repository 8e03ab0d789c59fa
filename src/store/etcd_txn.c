#include "store/etcd_txn.h"

enum { MOST_SPANS = 24, OPERATIONS_IN_A_GROUP = 40 };

void etcd_txn_guard(json_t *compares, const char *prefix, const struct store_guard *guard)
{
    json_t *keys = etcd_data(prefix, guard->key, guard->prefix);
    if (guard->prefix) {
        json_array_append_new(compares,
                              etcd_compare(keys, "LESS", guard->revision / ETCD_STRIDE + 1));
        return;
    }
    json_array_append_new(compares,
                          etcd_compare(keys, "EQUAL", etcd_revision_holding(guard->revision)));
    if (guard->revision % ETCD_STRIDE <= 0)
        return;

    /* The key must also have been changed no later within that transaction. */
    int64_t distance = ETCD_STRIDE - guard->revision % ETCD_STRIDE;
    json_t *compare = etcd_data(prefix, guard->key, false);
    etcd_with(compare, "target", json_string("VALUE"));
    etcd_with(compare, "result", json_string("GREATER"));
    json_array_append_new(compares, etcd_with(compare, "value", etcd_value_floor(distance)));
}

static int compare_guards(const void *a, const void *b)
{
    return strcmp(((const struct store_guard *)a)->key, ((const struct store_guard *)b)->key);
}

/* Whether two keys agree in their first length characters. */
static bool are_near(const struct store_guard *a, const struct store_guard *b, size_t length)
{
    return strncmp(a->key, b->key, length) == 0;
}

/* The most characters in which the keys of a span can be made to agree. */
static size_t choose_nearness(const struct store_guard *sorted, size_t count)
{
    size_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = MAX(longest, strlen(sorted[i].key));

    for (size_t length = 0; length < longest; length++) {
        size_t spans = 1;
        for (size_t i = 1; i < count; i++)
            spans += !are_near(&sorted[i - 1], &sorted[i], length + 1);
        if (spans > MOST_SPANS)
            return length;
    }
    return longest;
}

static bool is_under(const struct store_guard *guard, const struct store_guard *above)
{
    return above->prefix && are_near(guard, above, strlen(above->key));
}

void etcd_txn_cover(json_t *compares, const char *prefix, const struct store_commit *commit,
                    int64_t etcd_revision)
{
    size_t count = commit->guard_count;
    AUTO_FREE struct store_guard *sorted = xcalloc(count, sizeof *sorted);
    memcpy(sorted, commit->guards, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_guards);
    size_t nearness = choose_nearness(sorted, count);

    for (size_t i = 0; i < count;) {
        const struct store_guard *first = &sorted[i], *last = first;
        for (; i < count && are_near(first, &sorted[i], nearness); i++)
            if (!is_under(&sorted[i], last))
                last = &sorted[i];
        json_t *span = etcd_up_to(etcd_key(prefix, ETCD_DATA, first->key),
                                  etcd_key_after(prefix, last->key, last->prefix));
        json_array_append_new(compares, etcd_compare(span, "LESS", etcd_revision + 1));
    }
    json_t *removal = etcd_key(prefix, ETCD_REMOVAL, "");
    json_array_append_new(compares, etcd_compare(removal, "LESS", etcd_revision + 1));
}

/* Takes operations, and gives them back in order within fewer, nested transactions. */
static json_t *group(json_t *operations)
{
    json_t *groups = json_array(), *members = NULL, *operation;
    size_t i;
    json_array_foreach(operations, i, operation) {
        if (i % OPERATIONS_IN_A_GROUP == 0) {
            members = json_array();
            json_array_append_new(groups, json_pack("{s{so}}", "request_txn", "success", members));
        }
        json_array_append(members, operation);
    }
    json_decref(operations);
    return groups;
}

json_t *etcd_txn_changes(const char *prefix, const struct store_commit *commit)
{
    /* How many keys a prefix has is not known yet, so the prefixes share the spare revisions. */
    int64_t singles = 0, prefixes = 0;
    for (size_t i = 0; i < commit->change_count; i++)
        *(commit->changes[i].action == STORE_DELETE_PREFIX ? &prefixes : &singles) += 1;
    int64_t share = prefixes ? (ETCD_STRIDE - singles) / prefixes : 0;
    int64_t distance = singles + prefixes * share;

    json_t *operations = json_array();
    bool removes = false;
    for (size_t i = 0; i < commit->change_count; i++) {
        const struct store_change *change = &commit->changes[i];
        bool is_prefix = change->action == STORE_DELETE_PREFIX;
        json_t *keys = etcd_data(prefix, change->key, is_prefix);
        distance -= is_prefix ? share : 1;
        removes |= change->action != STORE_PUT;
        json_array_append_new(operations, change->action == STORE_PUT
                                              ? etcd_put(keys, etcd_value(distance, change->value))
                                              : etcd_delete(keys));
    }
    while (json_array_size(operations) > OPERATIONS_IN_A_GROUP)
        operations = group(operations);

    json_array_append_new(operations, etcd_touch(prefix, ETCD_HEAD));
    if (removes)
        json_array_append_new(operations, etcd_touch(prefix, ETCD_REMOVAL));
    return operations;
}
