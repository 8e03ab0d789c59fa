#include "controller/route_index.h"

#include "base/text.h"
#include "controller/layout.h"
#include "folder.h"
#include "seeded.h"
#include "unit.h"

enum { SLOTS = 12, STEPS = 3000, SHORT_HISTORY = 8 };

static const char *const namespaces[] = {"bank", "shop", "shop2"};

#define ONE_OF(choices) (choices)[below(ARRAY_LEN(choices))]

static json_t *random_config(void)
{
    static const char *const hosts[] = {"", "", "a.test", "A.test.:80", "b.test", "[::1]:80"};
    static const char *const literals[] = {"a", "%61", "b", "c", "d", "ab", "a%2Fb", "%7Bx%7D"};
    static const char *const endings[] = {"", "", "", "/", "/{rest...}"};

    AUTO_BUFFER struct buffer path = {0};
    for (size_t left = below(30) ? 1 + below(3) : 0; left > 0; left--) {
        if (below(6))
            buffer_printf(&path, "/%s", ONE_OF(literals));
        else
            buffer_printf(&path, "/{v%zu%s}", left, below(2) ? ":[0-9]+" : "");
    }
    bool is_prefix = one_in(4);
    buffer_printf(&path, "%s", is_prefix ? "" : ONE_OF(endings));
    return json_pack("{ss ss}", "host", ONE_OF(hosts), is_prefix ? "prefix" : "path",
                     path.length ? buffer_string(&path) : "/");
}

static struct route *parse(const json_t *config)
{
    struct route *route = NULL;
    struct error err;
    if (route_parse(config, &route, &err) < 0)
        fail_msg("%s", err.message);
    return route;
}

static const char *owner_of(size_t slot)
{
    return namespaces[slot % ARRAY_LEN(namespaces)];
}

static bool compare_with_each(struct route *const *held, const struct route *route,
                              const char *namespace)
{
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (held[slot] && !text_equal(owner_of(slot), namespace) &&
            route_intrudes_on(route, held[slot]))
            return true;
    return false;
}

static void change_a_slot(struct transaction_mirror *mirror, struct route **held)
{
    size_t slot = below(SLOTS);
    route_free(take_ptr(&held[slot]));
    AUTO_FREE char *key = xasprintf(LAYOUT_ROUTES "hash/%s/t%zu", owner_of(slot), slot);
    AUTO_BUFFER struct buffer value = {0};
    struct store_entry change = {key};
    if (below(3)) {
        AUTO_JSON json_t *config = random_config();
        held[slot] = parse(config);
        json_append(&value, config);
        change.value = buffer_slice(&value);
    }
    mirror->take(mirror, &change);
}

TEST(the_verdict_is_that_of_comparing_with_each_route)
{
    seeded_begin();
    struct route_index *index = route_index_new();
    struct route *held[SLOTS] = {0};
    size_t verdicts[2] = {0};
    for (size_t step = 0; step < STEPS; step++) {
        change_a_slot(route_index_mirror(index), held);
        AUTO_JSON json_t *config = random_config();
        struct route *route = parse(config);
        for (size_t i = 0; i < ARRAY_LEN(namespaces); i++) {
            bool expected = compare_with_each(held, route, namespaces[i]);
            assert_int_equal(route_index_has_rival(index, route, namespaces[i]), expected);
            verdicts[expected]++;
        }
        route_free(route);
    }
    assert_true(verdicts[false] > STEPS / 10 && verdicts[true] > STEPS / 10);

    for (size_t slot = 0; slot < SLOTS; slot++)
        route_free(held[slot]);
    route_index_free(index);
}

/* With a store */

struct world {
    uv_loop_t loop;
    struct store *store;
    struct transactions *transactions;
    struct route_index *index;
    size_t pending, granted;
};

struct attempt {
    struct world *world;
    const char *namespace;
    const struct route *route;
};

#define CONTESTED "{\"path\": \"/contested\"}"

static int plan_claim(struct transaction *transaction, struct error *err, void *arg)
{
    const struct attempt *attempt = arg;
    struct route_index *index = attempt->world->index;
    int r = transaction_consult(transaction, route_index_mirror(index));
    if (r < 0)
        return r;
    if (route_index_has_rival(index, attempt->route, attempt->namespace))
        return error_say(err, -EPERM, "it overlaps");
    AUTO_FREE char *key = xasprintf(LAYOUT_ROUTES "hash/%s/t", attempt->namespace);
    transaction_put(transaction, key, SLICE(CONTESTED));
    return 0;
}

static void on_claimed(struct store_result *result, void *arg)
{
    struct world *world = ((struct attempt *)arg)->world;
    assert_true(result->code == 0 || result->code == -EPERM);
    world->granted += result->code == 0;
    world->pending--;
}

static void on_written(struct store_result *result, void *arg)
{
    assert_int_equal(result->code, 0);
    ((struct world *)arg)->pending--;
}

static void settle(struct world *world)
{
    while (world->pending)
        uv_run(&world->loop, UV_RUN_ONCE);
}

static void write_directly(struct world *world, enum store_action action, const char *key)
{
    struct store_change change = {action, key, SLICE("")};
    world->pending++;
    store_commit(world->store, &(struct store_commit){NULL, 0, &change, 1}, on_written, world);
    settle(world);
}

/* Returns how many of the namespaces got the route. */
static size_t race(struct world *world, const struct route *route)
{
    static const struct transaction_events events = {plan_claim, on_claimed};

    struct attempt attempts[ARRAY_LEN(namespaces)];
    world->granted = 0;
    world->pending = ARRAY_LEN(attempts);
    size_t first = below(ARRAY_LEN(attempts));
    for (size_t i = 0; i < ARRAY_LEN(attempts); i++) {
        attempts[i] = (struct attempt){world, owner_of(first + i), route};
        transaction_start(world->transactions, NULL, &events, &attempts[i]);
    }
    settle(world);
    return world->granted;
}

TEST(one_namespace_wins_each_race_however_far_the_index_is_behind)
{
    seeded_begin();
    struct world world = {.index = route_index_new()};
    struct store_options options = {"sqlite:store.db", SHORT_HISTORY, INT32_MAX};
    struct error err;
    assert_int_equal(uv_loop_init(&world.loop), 0);
    assert_int_equal(store_open(&world.loop, &options, &world.store, &err), 0);
    world.transactions = transactions_new(&world.loop, world.store);
    AUTO_JSON json_t *config = json_loads(CONTESTED, 0, NULL);
    struct route *route = parse(config);

    for (size_t round = 0; round < 12; round++) {
        assert_int_equal(race(&world, route), 1);
        write_directly(&world, STORE_DELETE_PREFIX, LAYOUT_ROUTES);
        for (size_t i = 0; round % 4 == 3 && i <= SHORT_HISTORY; i++)
            write_directly(&world, STORE_PUT, "other");
    }

    route_free(route);
    route_index_free(world.index);
    free(world.transactions);
    store_close(world.store);
    uv_run(&world.loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&world.loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_is_that_of_comparing_with_each_route),
        IN_FOLDER(one_namespace_wins_each_race_however_far_the_index_is_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
