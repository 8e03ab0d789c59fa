#include "store/etcd_compaction.h"

#include "store/etcd.h"

enum { COMPACTIONS_IN_A_WINDOW = 4 };

/* It is refused if another controller has got further, which is as good. */
static void on_ended(const struct etcd_reply *reply, void *arg)
{
    struct etcd_compaction *compaction = arg;
    compaction->etcd_revision = 0;
    compaction->is_due = reply->code == -EHOSTDOWN;
}

static void on_surveyed(const struct etcd_reply *reply, void *arg)
{
    struct etcd_compaction *compaction = arg;
    if (reply->code < 0 || etcd_first_found(reply->json, 0) || etcd_first_found(reply->json, 1)) {
        on_ended(reply, compaction);
        return;
    }
    json_t *body = json_pack("{sI}", "revision", (json_int_t)compaction->etcd_revision);
    etcd_link_send(compaction->link, "/v3/kv/compaction", body, ETCD_IN_TURN, on_ended, compaction);
}

static json_t *any_key(struct slice from, struct slice up_to)
{
    return etcd_get(json_pack("{so so si sb}", "key", etcd_bytes(from), "range_end",
                              etcd_bytes(up_to), "limit", 1, "keys_only", true));
}

void etcd_compaction_consider(struct etcd_compaction *compaction, struct etcd_window *window)
{
    bool has_moved = window->dropped_changes > window->most_changes / COMPACTIONS_IN_A_WINDOW ||
                     window->dropped_bytes > window->most_bytes / COMPACTIONS_IN_A_WINDOW;
    if (compaction->etcd_revision || !(has_moved || compaction->is_due))
        return;
    window->dropped_changes = window->dropped_bytes = 0;
    compaction->etcd_revision = window->floor / ETCD_STRIDE;

    /* To etcd, NUL stands for either end of all keys. "0" follows "/". */
    AUTO_FREE char *first = xasprintf("%s/", compaction->prefix);
    AUTO_FREE char *beyond = xasprintf("%s0", compaction->prefix);
    json_t *txn = json_pack("{s[oo]}", "success", any_key(SLICE("\0"), slice_of(first)),
                            any_key(slice_of(beyond), SLICE("\0")));
    etcd_link_send(compaction->link, ETCD_TXN, txn, ETCD_IN_TURN, on_surveyed, compaction);
}
