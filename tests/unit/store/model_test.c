/* Random commits, reads, watches and restarts on every driver, against a model: a list of all the
 * changes so far. Only their revisions are taken from the store, which may number them as it likes
 * as long as they rise. */
#include "rig.h"

#include "etcd_server.h"
#include "seeded.h"

enum { STEPS = 600, MOST_GUARDS = 3, MOST_CHANGES = 4, RIVALS = 3, WATCHERS = 5 };

/* In order. Some are prefixes of others, and some lie just beyond a prefix's end. */
static const char *const keys[] = {"a",   "a/", "a/1", "a/1/x", "a/2",
                                   "a/~", "a0", "b/1", "b/2",   "~"};
static const char *const prefixes[] = {"a", "a/", "a/1", "b/", "c/", "~", ""};

struct event {
    size_t key;
    int64_t revision;
    const char *value, *previous; /* NULL for none */
    size_t proposals;             /* until then */
};

struct watcher {
    const char *prefix;
    int64_t after;
    bool is_waiting;
    struct answer answer;
};

struct world {
    struct rig *rig;
    struct event events[(STEPS + 1) * ARRAY_LEN(keys)];
    size_t event_count;
    struct event now[ARRAY_LEN(keys)]; /* each key's last */
    int64_t read_at;                   /* the revision of the last read's page */
    struct watcher watchers[WATCHERS];
    size_t proposals, refusals, deliveries;
};

struct proposal {
    struct store_guard guards[MOST_GUARDS];
    struct store_change changes[MOST_CHANGES];
    struct store_commit commit;
    struct answer answer;
};

static const struct store_driver *driver;
static struct etcd_server etcd;

/* The model */

static bool covers(const char *key, bool is_prefix, size_t index)
{
    return is_prefix ? slice_starts_with(slice_of(keys[index]), slice_of(key))
                     : text_equal(keys[index], key);
}

static int64_t revision_of(const struct world *world, size_t key)
{
    return world->now[key].value ? world->now[key].revision : 0;
}

static int64_t latest_revision(const struct world *world)
{
    return world->events[world->event_count - 1].revision;
}

static size_t first_event_after(const struct world *world, int64_t revision)
{
    size_t first = world->event_count;
    while (first > 0 && world->events[first - 1].revision > revision)
        first--;
    return first;
}

static bool guards_hold(const struct world *world, const struct store_commit *commit)
{
    for (size_t i = 0; i < commit->guard_count; i++) {
        const struct store_guard *guard = &commit->guards[i];
        for (size_t key = 0; key < ARRAY_LEN(keys); key++) {
            int64_t revision = revision_of(world, key);
            bool differs = guard->prefix ? revision > guard->revision : revision != guard->revision;
            if (differs && covers(guard->key, guard->prefix, key))
                return false;
        }
    }
    return true;
}

static bool touches(const struct store_change *change, size_t key)
{
    return covers(change->key, change->action == STORE_DELETE_PREFIX, key);
}

/* Leaves the new events without revisions. */
static void apply(struct world *world, const struct store_change *change)
{
    const char *value = change->action == STORE_PUT ? change->value.data : NULL;
    for (size_t key = 0; key < ARRAY_LEN(keys); key++) {
        const char *previous = world->now[key].value;
        if (touches(change, key) && (value || previous))
            world->events[world->event_count++] =
                (struct event){key, 0, value, previous, world->proposals};
    }
}

/* The comparison */

static void assert_value(struct slice found, const char *expected)
{
    assert_int_equal(found.data != NULL, expected != NULL);
    assert_true(!expected || slice_equal(found, slice_of(expected)));
}

static void assert_entry(const struct store_entry *entry, const struct event *event)
{
    assert_string_equal(entry->key, keys[event->key]);
    assert_int_equal(entry->revision, event->revision);
    assert_value(entry->value, event->value);
}

/* The page has every change under the prefix from after until its own revision, and no other. */
static void assert_changes(const struct world *world, const char *prefix, int64_t after,
                           const struct store_page *page)
{
    size_t seen = 0, end = first_event_after(world, page->revision);
    for (size_t i = first_event_after(world, after); i < end; i++) {
        const struct event *event = &world->events[i];
        if (!covers(prefix, true, event->key))
            continue;
        assert_true(seen < page->count);
        assert_entry(&page->entries[seen], event);
        assert_value(page->entries[seen++].previous, event->previous);
    }
    assert_int_equal(seen, page->count);
    assert_true(page->revision >= after);
}

static void accept_commit(struct world *world, const struct proposal *proposal)
{
    int64_t before = latest_revision(world);
    size_t first = world->event_count;
    for (size_t i = 0; i < proposal->commit.change_count; i++)
        apply(world, &proposal->changes[i]);

    AUTO_ANSWER struct answer news = changes_after(world->rig, "", before);
    assert_int_equal(news.result.code, 0);
    assert_int_equal(news.result.page.count, world->event_count - first);
    for (size_t i = first; i < world->event_count; i++) {
        struct event *event = &world->events[i];
        event->revision = news.result.page.entries[i - first].revision;
        assert_true(event->revision > world->events[i - 1].revision);
        world->now[event->key] = *event;
    }
    assert_changes(world, "", before, &news.result.page);
    assert_true(proposal->answer.result.page.revision >= latest_revision(world));
}

/* Steps */

static const struct event *recent_event(const struct world *world, size_t reach)
{
    return &world->events[world->event_count - 1 - below(MIN(world->event_count, reach))];
}

static struct store_guard random_guard(const struct world *world)
{
    if (one_in(3))
        return (struct store_guard){prefixes[below(ARRAY_LEN(prefixes))], true, world->read_at};
    if (one_in(4))
        return (struct store_guard){keys[below(ARRAY_LEN(keys))]};
    const struct event *seen = recent_event(world, 6);
    return (struct store_guard){keys[seen->key], false, seen->value ? seen->revision : 0};
}

static struct store_change random_change(void)
{
    if (one_in(8))
        return (struct store_change){STORE_DELETE_PREFIX, prefixes[below(ARRAY_LEN(prefixes) - 1)]};
    const char *key = keys[below(ARRAY_LEN(keys))];
    if (one_in(4))
        return (struct store_change){STORE_DELETE, key};
    return (struct store_change){STORE_PUT, key, slice_of(PICK("", "1", "2", "{}", "\xff\n"))};
}

/* Unless another change of the commit touches one of its keys. */
static void add_change(struct proposal *proposal, struct store_change change)
{
    for (size_t i = 0; i < proposal->commit.change_count; i++)
        for (size_t key = 0; key < ARRAY_LEN(keys); key++)
            if (touches(&change, key) && touches(&proposal->changes[i], key))
                return;
    proposal->changes[proposal->commit.change_count++] = change;
}

static void propose(struct world *world, struct proposal *proposal)
{
    for (size_t left = 1 + below(MOST_CHANGES - 1); left > 0; left--)
        add_change(proposal, random_change());
    proposal->commit.guards = proposal->guards;
    proposal->commit.changes = proposal->changes;
    world->proposals++;
    store_commit(world->rig->store, &proposal->commit, note, &proposal->answer);
}

static void step_commit(struct world *world)
{
    struct proposal proposal = {.commit.guard_count = below(MOST_GUARDS + 1)};
    for (size_t i = 0; i < proposal.commit.guard_count; i++)
        proposal.guards[i] = random_guard(world);
    propose(world, &proposal);

    bool is_due = guards_hold(world, &proposal.commit);
    assert_int_equal(await(world->rig, &proposal.answer), is_due ? 0 : -ESTALE);
    if (is_due)
        accept_commit(world, &proposal);
    world->refusals += !is_due;
}

/* Commits that are under way together, of which any one spoils the others' guard. */
static void step_race(struct world *world)
{
    size_t key = below(ARRAY_LEN(keys));
    struct proposal rivals[RIVALS];
    for (size_t i = 0; i < RIVALS; i++) {
        rivals[i] = (struct proposal){
            .guards = {{keys[key], false, revision_of(world, key)}},
            .changes = {{STORE_PUT, keys[key], SLICE("won")}},
            .commit = {.guard_count = 1, .change_count = 1},
        };
        propose(world, &rivals[i]);
    }
    size_t winner = 0, losers = 0;
    for (size_t i = 0; i < RIVALS; i++) {
        int r = await(world->rig, &rivals[i].answer);
        losers += r == -ESTALE;
        winner = r == 0 ? i : winner;
    }
    assert_int_equal(losers, RIVALS - 1);
    accept_commit(world, &rivals[winner]);
}

static void step_read(struct world *world)
{
    struct store_range range = {keys[below(ARRAY_LEN(keys))]};
    if (!one_in(4))
        range = (struct store_range){prefixes[below(ARRAY_LEN(prefixes))], true,
                                     PICK(NULL, NULL, "0", "a/1", "a/1 ", "b", "~~"), below(4)};
    AUTO_ANSWER struct answer answer = read_range(world->rig, range);
    const struct store_page *page = &answer.result.page;

    size_t count = 0;
    for (size_t key = 0; key < ARRAY_LEN(keys); key++) {
        bool is_skipped = range.from && strcmp(keys[key], range.from) < 0;
        if (!world->now[key].value || !covers(range.key, range.prefix, key) || is_skipped)
            continue;
        if (count < page->count)
            assert_entry(&page->entries[count], &world->now[key]);
        count++;
    }
    assert_int_equal(page->count, range.limit ? MIN(count, range.limit) : count);
    assert_int_equal(page->more, page->count < count);
    assert_true(page->revision >= latest_revision(world));
    world->read_at = page->revision;
}

static void hear(struct world *world, struct watcher *watcher)
{
    const struct store_result *result = &watcher->answer.result;
    if (await(world->rig, &watcher->answer) == -ERANGE) {
        /* In etcd even a commit that is refused takes a place in the history. */
        size_t first = first_event_after(world, watcher->after);
        size_t proposals = world->proposals - world->events[first - 1].proposals;
        assert_true(world->event_count - first + proposals > SHORT_HISTORY_CHANGES);
        watcher->after = latest_revision(world);
    } else {
        assert_int_equal(result->code, 0);
        assert_changes(world, watcher->prefix, watcher->after, &result->page);
        assert_true(watcher->is_waiting || result->page.revision >= latest_revision(world));
        watcher->after = result->page.revision;
        world->deliveries += result->page.count;
    }
    release_answer(&watcher->answer);
    watcher->is_waiting = false;
}

/* A watcher waits on through other steps, or asks at once, or goes back in the history. */
static void step_watch(struct world *world)
{
    struct watcher *watcher = &world->watchers[below(WATCHERS)];
    if (watcher->is_waiting) {
        if (latest_revision(world) > watcher->after)
            hear(world, watcher);
        return;
    }
    if (!watcher->prefix || one_in(4)) {
        watcher->prefix = prefixes[below(ARRAY_LEN(prefixes))];
        watcher->after = recent_event(world, (size_t)2 * SHORT_HISTORY_CHANGES)->revision;
    }
    watcher->is_waiting = one_in(2);
    watcher->answer = (struct answer){0};
    struct store_watch watch = {watcher->prefix, watcher->after, watcher->is_waiting};
    store_watch(world->rig->store, &watch, note, &watcher->answer);
    if (!watcher->is_waiting)
        hear(world, watcher);
}

static void step_restart(struct world *world)
{
    shorten_history(world->rig);
    for (size_t i = 0; i < WATCHERS; i++) {
        struct watcher *watcher = &world->watchers[i];
        assert_true(!watcher->is_waiting || watcher->answer.done);
        if (watcher->is_waiting && watcher->answer.result.code != -ECANCELED)
            hear(world, watcher);
        watcher->is_waiting = false;
    }
}

static void it_agrees_with_the_model(void **fixture)
{
    seeded_begin();
    AUTO_FREE struct world *world = xcalloc(1, sizeof *world);
    world->rig = *fixture;
    step_restart(world);
    world->now[0] = (struct event){.revision = put(world->rig, keys[0], "0"), .value = "0"};
    world->events[world->event_count++] = world->now[0];

    static void (*const steps[])(struct world *) = {
        step_commit, step_commit, step_commit, step_race,  step_read,
        step_read,   step_watch,  step_watch,  step_watch,
    };
    for (size_t i = 0; i < STEPS; i++)
        (one_in(100) ? step_restart : steps[below(ARRAY_LEN(steps))])(world);
    step_restart(world);
    assert_true(world->refusals > STEPS / 50 && world->deliveries > STEPS / 10);
}

static int set_up(void **fixture)
{
    *fixture = rig_new(driver == &store_etcd ? etcd.endpoint : NULL);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_agrees_with_the_model, set_up, tear_down),
    };
    int failures = 0;
    etcd_server_start(&etcd);
    for (size_t i = 0; (driver = store_drivers[i]); i++)
        failures += cmocka_run_group_tests_name(driver->scheme, tests, NULL, NULL);
    etcd_server_stop(&etcd);
    return failures;
}
