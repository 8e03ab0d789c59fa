#include "controller/rotation.h"

#include "base/text.h"
#include "base/work.h"
#include "controller/layout.h"
#include "controller/rekey.h"
#include "controller/reply.h"
#include "controller/transaction.h"

enum { KEYS_IN_A_PAGE = 32 };

static const enum kind_id dependents[] = {
    [KEY_SIGNING] = KIND_REVISION, [KEY_SECRETS] = KIND_SECRET};

enum stage { RENEWING, REWRITING, RETIRING };

struct rotation {
    struct reply reply;
    enum key_purpose purpose, last_purpose;
    enum stage stage;
    bool has_renewed;

    char *from; /* the next page's first key; NULL for the first page */
    int64_t rewritten, rewritten_before_round;
    size_t unfinished; /* rewrites, and one while they are being started */

    struct keyring *keyring; /* as the files have it, once they have changed */
    int result;
    struct error error;
};

struct rewrite {
    struct rotation *rotation;
    char *key;
};

static void answer(struct rotation *rotation)
{
    AUTO_JSON json_t *body = keyring_describe(rotation->reply.controller->keyring);
    json_object_set_new(body, "rewritten", json_integer(rotation->rewritten));
    call_answer(reply_detach(&rotation->reply), 200, body, NULL);
}

static void begin_purpose(struct rotation *rotation, enum key_purpose purpose)
{
    const struct controller *controller = rotation->reply.controller;
    bool must_rewrite =
        controller->role->in_cluster || keyring_other_id(controller->keyring, purpose);
    rotation->purpose = purpose;
    rotation->stage = must_rewrite ? REWRITING : RENEWING;
    rotation->has_renewed = false;
}

static void end_purpose(struct rotation *rotation)
{
    if (rotation->purpose == rotation->last_purpose) {
        answer(rotation);
        return;
    }
    begin_purpose(rotation, rotation->last_purpose);
    reply_pump(&rotation->reply);
}

/* Rewriting */

static void end_page(struct rotation *rotation)
{
    if (--rotation->unfinished > 0 ||
        !reply_resume(&rotation->reply, rotation->result, &rotation->error))
        return;

    /* A write that was under way may have used the old key, so the last round must find nothing. */
    bool is_done = !rotation->from && rotation->rewritten == rotation->rewritten_before_round;
    if (!rotation->from)
        rotation->rewritten_before_round = rotation->rewritten;
    if (is_done && rotation->reply.controller->role->in_cluster) {
        end_purpose(rotation);
        return;
    }
    if (is_done)
        rotation->stage = RETIRING;
    reply_pump(&rotation->reply);
}

static int plan_rewrite(struct transaction *transaction, struct error *err, void *arg)
{
    (void)err;
    struct rewrite *rewrite = arg;
    const struct store_entry *entry;
    AUTO_BUFFER struct buffer value = {0};
    int r = transaction_get(transaction, rewrite->key, &entry);
    if (r == 0 && entry &&
        rekey_value(rewrite->rotation->reply.controller->keyring, entry->key, entry->value, &value))
        transaction_put(transaction, entry->key, buffer_slice(&value));
    return r;
}

static void note_result(struct rotation *rotation, const struct store_result *result)
{
    if (result->code < 0) {
        rotation->result = result->code;
        rotation->error = result->error;
    }
}

static void on_rewritten(struct store_result *result, void *arg)
{
    AUTO_FREE struct rewrite *rewrite = arg;
    free(rewrite->key);
    note_result(rewrite->rotation, result);
    rewrite->rotation->rewritten += result->code == 0 && result->page.revision > 0;
    end_page(rewrite->rotation);
}

static void on_page(struct store_result *result, void *arg)
{
    static const struct transaction_events events = {plan_rewrite, on_rewritten};

    struct rotation *rotation = arg;
    const struct store_page *page = &result->page;
    note_result(rotation, result);
    free(rotation->from);
    rotation->from = page->more ? xasprintf("%s ", page->entries[page->count - 1].key) : NULL;

    rotation->unfinished = page->count + 1;
    for (size_t i = 0; i < page->count; i++) {
        struct rewrite *rewrite = xmalloc(sizeof *rewrite);
        *rewrite = (struct rewrite){rotation, xstrdup(page->entries[i].key)};
        transaction_start(rotation->reply.controller->transactions, rewrite->key, &events, rewrite);
    }
    end_page(rotation);
}

static void read_page(struct rotation *rotation)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[dependents[rotation->purpose]], NULL);
    struct store_range range = {prefix, .prefix = true, rotation->from, KEYS_IN_A_PAGE};
    store_read(rotation->reply.controller->store, &range, on_page, rotation);
}

/* Files */

static void change_files(void *arg)
{
    struct rotation *rotation = arg;
    const char *folder = rotation->reply.controller->role->keys_folder;
    rotation->result = (rotation->stage == RENEWING ? keyring_renew : keyring_retire)(
        folder, rotation->purpose, &rotation->error);

    /* Also after a failure, which may have come once a file had changed. */
    struct error err;
    int r =
        keyring_open(folder, &(struct keyring_use){.are_given = true}, &rotation->keyring, &err);
    if (r < 0 && rotation->result == 0)
        rotation->result = error_say(&rotation->error, r, "%s", err.message);
}

static void on_files_changed(void *arg)
{
    struct rotation *rotation = arg;
    struct controller *controller = rotation->reply.controller;
    if (rotation->keyring) {
        keyring_free(controller->keyring);
        controller->keyring = take_ptr(&rotation->keyring);
    }
    if (!reply_resume(&rotation->reply, rotation->result, &rotation->error))
        return;

    if (rotation->stage == RETIRING && rotation->has_renewed) {
        end_purpose(rotation);
        return;
    }
    rotation->has_renewed = rotation->stage == RENEWING;
    rotation->stage = rotation->has_renewed ? REWRITING : RENEWING;
    reply_pump(&rotation->reply);
}

static bool fetch(struct reply *reply)
{
    struct rotation *rotation = CONTAINER_OF(reply, struct rotation, reply);
    if (reply->controller->is_leaving && rotation->stage != REWRITING)
        reply_resume(
            reply,
            error_say(&rotation->error, -EBUSY, "the controller is being replaced; try again"),
            &rotation->error);
    else if (rotation->stage == REWRITING)
        read_page(rotation);
    else
        work_submit(reply->controller->role->loop, change_files, on_files_changed, rotation);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct rotation *rotation = CONTAINER_OF(reply, struct rotation, reply);
    reply->controller->is_rotating = false;
    free(rotation->from);
}

static int check_turn(const struct controller *controller, enum key_purpose first,
                      enum key_purpose last, struct error *err)
{
    if (controller->is_rotating || replies_hold_data(controller))
        return error_say(err, -EBUSY, "a rotation, a backup or a restore is under way; try again");
    if (controller->role->in_cluster && !keyring_other_id(controller->keyring, first) &&
        !keyring_other_id(controller->keyring, last))
        return error_say(err, -ESTALE,
                         "a cluster's keys are in the release's Secret: put the new key there, and "
                         "the old beside it as %s.other.key, then restart the controllers",
                         key_purpose_names[first]);
    return 0;
}

void rotation_start(const struct call *call)
{
    static const struct reply_type type = {.fetch = fetch, .release = release};

    AUTO_FREE char *key = http_request_parameter(call->request, "key");
    enum key_purpose first = text_equal(key, "secrets") ? KEY_SECRETS : KEY_SIGNING;
    enum key_purpose last = key ? first : KEY_SECRETS;
    if (key && !text_equal(key, key_purpose_names[first])) {
        call_refuse(call->request, 400, "key must be signing or secrets", NULL);
        return;
    }
    struct error err;
    int r = check_turn(call->controller, first, last, &err);
    if (r < 0) {
        call_refuse(call->request, call_status_of(r), err.message, NULL);
        return;
    }

    struct rotation *rotation = xmalloc(sizeof *rotation);
    *rotation = (struct rotation){.reply.controller = call->controller, .last_purpose = last};
    call->controller->is_rotating = true;
    begin_purpose(rotation, first);
    reply_start(&rotation->reply, &type, call);
}
