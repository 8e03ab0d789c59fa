#include "guard/limiter.h"

#include "base/alloc.h"

enum { SWEPT_PER_REQUEST = 2 }; /* more than a request can add */
enum { NS_PER_US = 1000, NS_PER_MS = 1000000 };

struct debtor {
    struct list_node node;
    int64_t free_at_ns; /* Microseconds are too coarse for the cost of one in a million. */
    size_t key_length;
    char key[];
};

static void forget(struct limiter *limiter, struct debtor *debtor)
{
    map_remove(&limiter->debtors, (struct slice){debtor->key, debtor->key_length});
    list_remove(&debtor->node);
    free(debtor);
}

static void sweep(struct limiter *limiter, int64_t now_us)
{
    int swept = 0;
    LIST_FOR_EACH(oldest, &limiter->by_last_request, struct debtor, node) {
        bool is_crowded = map_size(&limiter->debtors) > LIMITER_MOST_KEYS;
        if (swept++ == SWEPT_PER_REQUEST ||
            (oldest->free_at_ns > now_us * NS_PER_US && !is_crowded))
            return;
        forget(limiter, oldest);
    }
}

static struct allowance judge(const struct debtor *debtor, const struct rate_rules *rules,
                              int64_t now_us)
{
    int64_t cost = (rules->period_ms * NS_PER_MS + rules->count - 1) / rules->count;
    int64_t debt = debtor ? MAX(debtor->free_at_ns - now_us * NS_PER_US, 0) : 0;
    int64_t credit = rules->burst * cost - (debt + cost);
    if (credit < 0)
        return (struct allowance){.retry_ns = -credit, .reset_ns = debt};
    return (struct allowance){.granted = true, .remaining = credit / cost, .reset_ns = debt + cost};
}

struct allowance limiter_peek(const struct limiter *limiter, const struct rate_rules *rules,
                              struct slice key, int64_t now_us)
{
    return judge(map_get(&limiter->debtors, key), rules, now_us);
}

struct allowance limiter_take(struct limiter *limiter, const struct rate_rules *rules,
                              struct slice key, int64_t now_us)
{
    struct debtor *debtor = map_get(&limiter->debtors, key);
    struct allowance allowance = judge(debtor, rules, now_us);
    if (!debtor) {
        debtor = xcalloc(1, sizeof *debtor + key.length);
        debtor->key_length = key.length;
        memcpy(debtor->key, key.data, key.length);
        map_put(&limiter->debtors, key, debtor);
    }
    debtor->free_at_ns = now_us * NS_PER_US + allowance.reset_ns;
    list_append(&limiter->by_last_request, &debtor->node);
    sweep(limiter, now_us);
    return allowance;
}

void limiter_release(struct limiter *limiter)
{
    LIST_FOR_EACH(debtor, &limiter->by_last_request, struct debtor, node)
        forget(limiter, debtor);
    map_release(&limiter->debtors);
}
