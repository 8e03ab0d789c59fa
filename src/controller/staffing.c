/* A survey reads the first trigger of a type in the index and then skips to the next type, so its
 * cost does not grow with the number of triggers. */
#include "controller/staffing.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/timer.h"
#include "controller/layout.h"
#include "controller/members.h"
#include "model/trigger.h"
#include "sandbox/packet.h"

/* A burst of writes shares one survey. */
#define SURVEY_DELAY_MS 20
/* For a controller to take up the deletion of its last trigger. */
#define NOTICE_MS (2 * SECOND_MS)
#define QUEUE_LINGER_MS (3 * MINUTE_MS)
#define FOREVER INT64_MAX

/* A type whose controller is wanted. */
struct post {
    int64_t for_triggers_until, for_calls_until;
};

struct staffing {
    struct controller *controller;
    struct map posts;    /* by type */
    bool untold;         /* the supervisor does not have the present list */
    struct timer *alarm; /* for the next post that ends */

    struct timer *next_survey;
    bool surveyed, surveying, outdated;
    struct map found; /* the types that this survey has come upon */
    char *type;       /* the one that it is at */
};

/* Posts */

static struct post *open_post(struct staffing *staffing, const char *type)
{
    struct post *post = map_get(&staffing->posts, slice_of(type));
    if (!post) {
        post = xcalloc(1, sizeof *post);
        map_put(&staffing->posts, slice_of(type), post);
        staffing->untold = true;
    }
    return post;
}

static void close_post(struct staffing *staffing, const char *type)
{
    AUTO_FREE char *member = xasprintf(ROLE_TRIGGER "%s", type);
    members_dismiss(staffing->controller->members, member);
    free(map_remove(&staffing->posts, slice_of(type)));
    staffing->untold = true;
}

static void tell_supervisor(struct staffing *staffing)
{
    json_t *types = json_array();
    MAP_FOR_EACH(entry, &staffing->posts)
        json_array_append_new(types, json_string(entry->key));
    AUTO_JSON json_t *message = json_pack("{so}", "wanted", types);

    int line = staffing->controller->role->sockets[ROLE_SOCKET_CREW];
    staffing->untold = packet_send(line, message, NULL, 0) < 0;
    if (staffing->untold)
        timer_start_by(staffing->alarm, SECOND_MS);
}

static void settle_posts(void *arg)
{
    struct staffing *staffing = arg;
    if (!staffing->surveyed)
        return;

    int64_t now = clock_now_ms();
    MAP_FOR_EACH(entry, &staffing->posts) {
        const struct post *post = entry->value;
        int64_t until = MAX(post->for_triggers_until, post->for_calls_until);
        if (until <= now)
            close_post(staffing, entry->key);
        else if (until != FOREVER)
            timer_start_by(staffing->alarm, until - now);
    }
    if (staffing->untold)
        tell_supervisor(staffing);
}

void staffing_set_queue_busy(struct controller *controller, bool busy)
{
    struct staffing *staffing = controller->staffing;
    if (!staffing)
        return;
    const struct post *post = map_get(&staffing->posts, SLICE(TRIGGER_TYPE_QUEUE));
    if (busy == (post && post->for_calls_until == FOREVER))
        return;
    open_post(staffing, TRIGGER_TYPE_QUEUE)->for_calls_until =
        busy ? FOREVER : clock_now_ms() + QUEUE_LINGER_MS;
    settle_posts(staffing);
}

/* Surveys */

static void read_index(struct staffing *staffing, const char *from);

static void take_findings(struct staffing *staffing)
{
    int64_t notice = clock_now_ms() + NOTICE_MS;
    MAP_FOR_EACH(entry, &staffing->posts) {
        struct post *post = entry->value;
        post->for_triggers_until = MIN(post->for_triggers_until, notice);
    }
    MAP_FOR_EACH(entry, &staffing->found)
        open_post(staffing, entry->key)->for_triggers_until = FOREVER;
    staffing->surveyed = true;
    settle_posts(staffing);
}

static void end_survey(struct staffing *staffing, const struct store_result *result)
{
    if (result->code < 0) {
        log_warning("cannot tell which trigger types are in use: %s", result->error.message);
        timer_start(staffing->next_survey, SECOND_MS);
    } else {
        take_findings(staffing);
    }
    map_release(&staffing->found);
    staffing->surveying = false;
    if (staffing->outdated)
        staffing_review(staffing);
}

static void on_type(struct store_result *result, void *arg)
{
    struct staffing *staffing = arg;
    AUTO_FREE char *name = take_ptr(&staffing->type);
    if (result->code < 0) {
        end_survey(staffing, result);
        return;
    }

    AUTO_JSON json_t *type = NULL;
    if (result->page.count)
        layout_decode(result->page.entries->value, 0, &type, &result->error);
    map_put(&staffing->found, slice_of(name), staffing);
    if (!json_bool_at(type, "spec.ownTopics", false))
        map_put(&staffing->found, SLICE(TRIGGER_TYPE_QUEUE), staffing);

    AUTO_FREE char *past_its_triggers = xasprintf(LAYOUT_EVENT_TRIGGERS "%s%c", name, '/' + 1);
    read_index(staffing, past_its_triggers);
}

static void on_index(struct store_result *result, void *arg)
{
    struct staffing *staffing = arg;
    if (result->code < 0 || result->page.count == 0) {
        end_survey(staffing, result);
        return;
    }
    const char *rest = result->page.entries->key + strlen(LAYOUT_EVENT_TRIGGERS);
    staffing->type = xstrndup(rest, strcspn(rest, "/"));
    AUTO_FREE char *key =
        layout_object_key(&kinds[KIND_TRIGGER_TYPE], DEFAULT_NAMESPACE, staffing->type);
    store_read(staffing->controller->store, &(struct store_range){.key = key}, on_type, staffing);
}

static void read_index(struct staffing *staffing, const char *from)
{
    struct store_range range = {LAYOUT_EVENT_TRIGGERS, .prefix = true, .from = from, .limit = 1};
    store_read(staffing->controller->store, &range, on_index, staffing);
}

static void start_survey(void *arg)
{
    struct staffing *staffing = arg;
    staffing->surveying = true;
    staffing->outdated = false;
    read_index(staffing, NULL);
}

void staffing_review(struct staffing *staffing)
{
    if (staffing->surveying)
        staffing->outdated = true;
    else
        timer_start_by(staffing->next_survey, SURVEY_DELAY_MS);
}

struct staffing *staffing_new(struct controller *controller)
{
    const struct role *role = controller->role;
    fcntl(role->sockets[ROLE_SOCKET_CREW], F_SETFL, O_NONBLOCK);

    struct staffing *staffing = xmalloc(sizeof *staffing);
    *staffing = (struct staffing){
        .controller = controller,
        .untold = true,
        .alarm = timer_new(role->loop, settle_posts, staffing),
        .next_survey = timer_new(role->loop, start_survey, staffing),
    };
    return staffing;
}
