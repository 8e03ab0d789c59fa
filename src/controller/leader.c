/* Each round reads all the leases, and then takes or renews ours if that is in order. */
#include "controller/leader.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/duties.h"
#include "controller/layout.h"
#include "controller/leases.h"
#include "controller/relay.h"

#define KEY LAYOUT_LEASES LEASE_CONTROLLER
#define TTL_MS (6 * SECOND_MS)
#define ROUND_MS SECOND_MS
#define FINISHING_MS (3 * SECOND_MS)
#define GIVING_UP_MS (2 * SECOND_MS)

enum { HURRIED_ROUND_MS = 25, REVIEW_MS = 10 };

enum stage { FOLLOWING, LEADING, FINISHING, RETIRED };

struct leader {
    struct controller *controller;
    void (*on_deposed)(struct controller *controller);
    void (*on_retired)(struct controller *controller);
    enum stage stage;
    bool campaigns;

    char *claim;      /* the lease's value when it is ours */
    int64_t fence;    /* of our latest lease */
    int64_t unbroken; /* no other has led between our taking over and this revision */

    json_t *leases; /* by name */
    char *trouble;

    struct timer *next_round; /* stopped during a round */
    struct timer *retiring;
    int64_t finish_by_ms;
};

bool leader_is_us(const struct leader *leader)
{
    return !leader || leader->stage == LEADING;
}

const json_t *leader_of(const struct leader *leader, const char *lease)
{
    return json_object_get(leader->leases, lease);
}

const char *leader_trouble(const struct leader *leader)
{
    return leader->trouble;
}

void leader_hurry(struct leader *leader)
{
    if (timer_is_running(leader->next_round) && !leader->trouble)
        timer_start_by(leader->next_round, HURRIED_ROUND_MS);
}

/* Rounds */

static bool holds_lease(const struct leader *leader)
{
    return leader->stage == LEADING || leader->stage == FINISHING;
}

static void end_round(struct leader *leader, const struct store_result *result)
{
    const char *trouble = result->code < 0 ? result->error.message : NULL;
    if (trouble && !leader->trouble)
        log_warning("the store is away: %s", trouble);
    else if (!trouble && leader->trouble)
        log_info("the store is back");
    replace_string(&leader->trouble, trouble);
    timer_start(leader->next_round, ROUND_MS);

    if (!trouble && leader->stage == LEADING)
        duties_install(leader->controller->duties);
    else if (!trouble)
        role_announce_ready();
}

static void be_deposed(struct leader *leader)
{
    if (leader->stage == LEADING)
        leader->on_deposed(leader->controller);
}

/* Our lease lapsed and we have it again. What we hold in memory is good if nobody came between. */
static void on_history(struct store_result *result, void *arg)
{
    struct leader *leader = arg;
    bool is_broken = result->code == -ERANGE;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        const struct store_entry *change = &result->page.entries[i];
        is_broken |= strcmp(change->key, KEY) == 0 && change->value.data &&
                     !slice_equal(change->value, slice_of(leader->claim));
    }
    if (is_broken)
        be_deposed(leader);
    else if (result->code == 0)
        leader->unbroken = result->page.revision;
    end_round(leader, is_broken ? &(struct store_result){0} : result);
}

static void on_claimed(struct store_result *result, void *arg)
{
    struct leader *leader = arg;
    if (result->page.count) {
        json_object_set_new(leader->leases, LEASE_CONTROLLER, lease_describe(result->page.entries));
        leader->fence = result->page.entries->revision;
    }

    if (result->code == -EBUSY && result->page.count) {
        result->code = 0;
        be_deposed(leader);
    } else if (result->code == 0 && leader->stage == FOLLOWING) {
        log_info("this controller leads");
        leader->stage = LEADING;
        leader->unbroken = leader->fence;
        leader->controller->duties = duties_take_up(leader->controller);
    } else if (result->code == 0 && leader->stage == LEADING && leader->fence > leader->unbroken) {
        store_watch(leader->controller->store, &(struct store_watch){KEY, leader->unbroken},
                    on_history, leader);
        return;
    }
    end_round(leader, result);
}

/* Returns whether another controller has the lease. */
static bool take_in_leases(struct leader *leader, const struct store_page *page)
{
    bool is_anothers = false;
    json_object_clear(leader->leases);
    for (size_t i = 0; i < page->count; i++) {
        const struct store_entry *entry = &page->entries[i];
        json_object_set_new(leader->leases, entry->key + strlen(LAYOUT_LEASES),
                            lease_describe(entry));
        if (strcmp(entry->key, KEY) == 0)
            is_anothers = !slice_equal(entry->value, slice_of(leader->claim));
    }
    const char *address = json_text_at(leader_of(leader, LEASE_CONTROLLER), "address", NULL);
    if (address)
        relay_cut_streams(leader->controller, address);
    return is_anothers;
}

static void on_leases(struct store_result *result, void *arg)
{
    struct leader *leader = arg;
    if (result->code == 0 && take_in_leases(leader, &result->page)) {
        be_deposed(leader);
    } else if (result->code == 0 && (holds_lease(leader) || leader->campaigns)) {
        struct store_lease lease = {KEY, slice_of(leader->claim), TTL_MS};
        store_lease(leader->controller->store, &lease, on_claimed, leader);
        return;
    }
    end_round(leader, result);
}

static void start_round(void *arg)
{
    struct leader *leader = arg;
    struct store_range range = {LAYOUT_LEASES, .prefix = true};
    store_read(leader->controller->store, &range, on_leases, leader);
}

/* Retiring */

static void report_retired(struct leader *leader)
{
    timer_stop(leader->retiring);
    if (leader->on_retired)
        take_ptr (&leader->on_retired)(leader->controller);
}

static void on_given_up(struct store_result *result, void *arg)
{
    if (result->code < 0 && result->page.count == 0)
        log_warning("the controllers' lease is left to lapse: %s", result->error.message);
    report_retired(arg);
}

static void review_retiring(void *arg)
{
    struct leader *leader = arg;
    if (leader->stage == RETIRED) {
        report_retired(leader);
        return;
    }
    /* A renewal that is on its way could take the lease anew after it has been given up. */
    bool is_clear = duties_lay_down(leader->controller->duties) &&
                    (timer_is_running(leader->next_round) || leader->trouble);
    if (!is_clear && clock_now_ms() < leader->finish_by_ms) {
        timer_start(leader->retiring, REVIEW_MS);
        return;
    }
    leader->stage = RETIRED;
    duties_let_go(leader->controller->duties);
    timer_start(leader->retiring, GIVING_UP_MS);
    store_lease(leader->controller->store, &(struct store_lease){KEY, slice_of(leader->claim), 0},
                on_given_up, leader);
}

void leader_stop_campaigning(struct leader *leader)
{
    leader->campaigns = false;
}

void leader_retire(struct leader *leader, void (*done)(struct controller *controller))
{
    leader->campaigns = false;
    leader->on_retired = done;
    leader->stage = holds_lease(leader) ? FINISHING : RETIRED;
    leader->finish_by_ms = clock_now_ms() + FINISHING_MS;
    review_retiring(leader);
}

struct leader *leader_start(struct controller *controller,
                            void (*on_deposed)(struct controller *controller))
{
    const struct role *role = controller->role;
    AUTO_FREE char *address = xasprintf("%s:%d", role->own_host, ROLE_PORT_API);
    struct leader *leader = xmalloc(sizeof *leader);
    *leader = (struct leader){
        .controller = controller,
        .on_deposed = on_deposed,
        .campaigns = true,
        .claim = lease_encode(role->name, address),
        .leases = json_object(),
        .next_round = timer_new(role->loop, start_round, leader),
        .retiring = timer_new(role->loop, review_retiring, leader),
    };
    start_round(leader);
    return leader;
}
