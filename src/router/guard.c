#include "router/guard.h"

#include "base/log.h"
#include "base/text.h"
#include "client/credentials.h"
#include "router/jwks.h"

struct guardhouse *guardhouse_new(struct client *client)
{
    struct guardhouse *house = xmalloc(sizeof *house);
    *house = (struct guardhouse){.client = client};
    return house;
}

void waiters_wake(const struct list *waiters)
{
    LIST_FOR_EACH(waiter, waiters, struct waiter, node) {
        waiter->is_woken = true;
        timer_start(waiter->timer, 0);
    }
}

static void on_fetched(void *arg)
{
    struct guard *guard = arg;
    waiters_wake(&guard->waiters);
}

static void renew_jwks(struct guard *guard)
{
    jwks_free(take_ptr(&guard->jwks));
    if (guard->rules.auth.jwks_url && guard->state == SECRET_USABLE)
        guard->jwks = jwks_new(client_loop(guard->house->client), guard->rules.auth.jwks_url,
                               guard->keys.jwks_authority, on_fetched, guard);
}

static int read_keys(struct guard *guard, struct error *err)
{
    const json_t *values = credentials_values(guard->secret);
    if (!values)
        return error_say(err, -ENOENT, "%s", credentials_fault(guard->secret));
    if (guard_keys_parse(&guard->rules.auth, values, &guard->keys, err) < 0)
        return error_wrap(err, -EINVAL, "secret %s", guard->rules.secret);
    return 0;
}

static void on_secret(void *arg)
{
    struct guard *guard = arg;
    guard_keys_release(&guard->keys);
    guard->edition++;
    struct error err;
    guard->state = read_keys(guard, &err) < 0 ? SECRET_UNUSABLE : SECRET_USABLE;
    if (guard->state == SECRET_UNUSABLE)
        log_warning("trigger %s refuses every request: %s", guard->key, err.message);
    renew_jwks(guard);
    waiters_wake(&guard->waiters);
}

void guardhouse_note_secret(struct guardhouse *house, struct slice key)
{
    LIST_FOR_EACH(guard, &house->guards, struct guard, node) {
        if (guard->secret_key && slice_equal(slice_of(guard->secret_key), key)) {
            guard->state = SECRET_READING;
            credentials_reload(guard->secret);
        }
    }
}

static struct guard *guard_new(struct guardhouse *house, const json_t *trigger,
                               const struct guards *rules)
{
    const char *namespace = json_text_at(trigger, "metadata.namespace", "");
    struct guard *guard = xmalloc(sizeof *guard);
    *guard = (struct guard){
        .house = house,
        .references = 1,
        .key = xasprintf("%s/%s", namespace, json_text_at(trigger, "metadata.name", "")),
        .secret_key = rules->secret ? xasprintf("%s/%s", namespace, rules->secret) : NULL,
        .spec = json_incref(json_at(trigger, "spec")),
        .rules = *rules,
        .state = rules->secret ? SECRET_READING : SECRET_USABLE,
    };
    guard->name = guard->key + strlen(namespace) + 1;
    list_append(&house->guards, &guard->node);
    if (rules->secret)
        guard->secret =
            credentials_new(house->client, namespace, rules->secret, guard->name, on_secret, guard);
    renew_jwks(guard);
    return guard;
}

int guard_for(struct guardhouse *house, const json_t *trigger, struct guard *previous,
              struct guard **ret, struct error *err)
{
    const json_t *spec = json_at(trigger, "spec");
    struct guards rules;
    struct fault fault;
    if (guards_parse(spec, &rules, &fault) < 0)
        return error_say(err, -EINVAL, "%s", fault.error.message);

    if (previous && text_equal(previous->rules.secret, rules.secret) &&
        json_equal(json_at(previous->spec, "config"), json_at(spec, "config")))
        *ret = guard_hold(previous);
    else
        *ret = guards_are_any(&rules) ? guard_new(house, trigger, &rules) : NULL;
    return 0;
}

struct guard *guard_hold(struct guard *guard)
{
    guard->references++;
    return guard;
}

void guard_release(struct guard *guard)
{
    if (!guard || --guard->references > 0)
        return;
    list_remove(&guard->node);
    jwks_free(guard->jwks);
    guard_keys_release(&guard->keys);
    credentials_free(guard->secret);
    limiter_release(&guard->limiter);
    json_decref(guard->spec);
    free(guard->secret_key);
    free(guard->key);
    free(guard);
}
