#include "executor/keys.h"

#include "base/timer.h"

enum { RETRY_MS = 100, ROTATING_MS = 2000 };

struct keys {
    struct client *client;
    void (*on_known)(json_t *trusted, bool has_changed, void *arg);
    void *arg;
    struct timer *ask_again;
    bool is_asking;
    bool is_outdated; /* a strange signature has come since the question was sent */
    json_t *last_answer, *trusted;
};

static bool has_key(const json_t *list, const json_t *id)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_at(json_array_get(list, i), "id"), id))
            return true;
    return false;
}

/* By id, so that controllers that list them in another order agree. */
static void add_keys(json_t *list, const json_t *more)
{
    size_t i;
    json_t *key;
    json_array_foreach(more, i, key) {
        size_t place = 0;
        while (place < json_array_size(list) &&
               strcmp(json_text_at(json_array_get(list, place), "id", ""),
                      json_text_at(key, "id", "")) < 0)
            place++;
        if (!has_key(list, json_at(key, "id")))
            json_array_insert(list, place, key);
    }
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct keys *keys = arg;
    json_t *answer = json_at(reply->json, "items");
    keys->is_asking = false;
    if (reply->result < 0 || !json_is_array(answer)) {
        keys->is_outdated = true;
        timer_start(keys->ask_again, RETRY_MS);
        return;
    }

    /* A key outlasts one answer that lacks it, since the watch may still owe us new signatures. */
    json_t *trusted = json_array();
    add_keys(trusted, answer);
    add_keys(trusted, keys->last_answer);
    bool has_changed = !json_equal(trusted, keys->trusted);
    json_decref(keys->trusted);
    json_decref(keys->last_answer);
    keys->trusted = trusted;
    keys->last_answer = json_incref(answer);

    if (keys->is_outdated || json_array_size(trusted) > 1)
        timer_start(keys->ask_again, keys->is_outdated ? RETRY_MS : ROTATING_MS);
    keys->on_known(trusted, has_changed, keys->arg);
}

static void ask(void *arg)
{
    struct keys *keys = arg;
    keys->is_asking = true;
    keys->is_outdated = false;
    client_send(keys->client, &(struct client_request){.path = "/v1/keys"}, on_reply, keys);
}

struct keys *keys_start(struct client *client,
                        void (*on_known)(json_t *trusted, bool has_changed, void *arg), void *arg)
{
    struct keys *keys = xmalloc(sizeof *keys);
    *keys = (struct keys){client, on_known, arg, timer_new(client_loop(client), ask, keys)};
    ask(keys);
    return keys;
}

static bool is_strange(const struct keys *keys, const json_t *signatures)
{
    for (size_t i = 0; i < json_array_size(signatures); i++)
        if (has_key(keys->trusted, json_at(json_array_get(signatures, i), "key")))
            return false;
    return json_array_size(signatures) > 0;
}

void keys_note_signatures(struct keys *keys, const json_t *signatures)
{
    if (!keys->trusted || !is_strange(keys, signatures))
        return;
    keys->is_outdated = true;
    if (!keys->is_asking)
        timer_start(keys->ask_again, 0);
}

bool keys_are_awaited(const struct keys *keys, const json_t *signatures)
{
    return (keys->is_asking || keys->is_outdated) && is_strange(keys, signatures);
}
