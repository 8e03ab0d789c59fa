#include "controller/directory.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "controller/layout.h"
#include "model/trigger.h"

enum { OBJECTS_IN_A_PAGE = 200 };

struct space {
    struct map triggers;  /* name: struct directory_trigger */
    struct map selecting; /* those of them that have a selector */
    json_t *routes;       /* name: true, for each http trigger */
    json_t *labels;       /* function: its labels */
    json_t *revisions;    /* function: the number of its latest */
    json_t *topics;       /* topic: {trigger: true} */
};

struct directory {
    struct store *store;
    const struct directory_events *events;
    void *arg;
    struct timer *retry;

    struct map spaces;  /* namespace: struct space */
    json_t *types;      /* name: TriggerType */
    struct map changed; /* NAMESPACE/TRIGGER, since the last report */
    bool load_is_reported;

    /* The pages of the load are read at different revisions. So it follows the changes from the
     * first of those, and is true to the store once it has passed the last. */
    size_t loading; /* an index of followed */
    int64_t revision, true_from;
    bool loaded, is_held;
};

/* Namespaces */

static struct space *make_space(struct directory *directory, const char *namespace)
{
    struct space *space = map_get(&directory->spaces, slice_of(namespace));
    if (space)
        return space;
    space = xmalloc(sizeof *space);
    *space = (struct space){
        .routes = json_object(),
        .labels = json_object(),
        .revisions = json_object(),
        .topics = json_object(),
    };
    map_put(&directory->spaces, slice_of(namespace), space);
    return space;
}

static void free_trigger(struct directory_trigger *trigger)
{
    json_decref(trigger->object);
    json_decref(trigger->lanes);
    json_decref(trigger->topics);
    free(trigger);
}

static void free_space(struct space *space)
{
    MAP_FOR_EACH(entry, &space->triggers)
        free_trigger(entry->value);
    map_release(&space->triggers);
    map_release(&space->selecting);
    json_decref(space->routes);
    json_decref(space->labels);
    json_decref(space->revisions);
    json_decref(space->topics);
    free(space);
}

static bool is_empty(const struct space *space)
{
    return !map_size(&space->triggers) && !json_object_size(space->routes) &&
           !json_object_size(space->labels);
}

static const struct space *find_space(const struct directory *directory, struct slice namespace)
{
    static const struct space nothing;
    const struct space *space = map_get(&directory->spaces, namespace);
    return space ?: &nothing;
}

/* Triggers */

static void note_change(struct directory *directory, const struct directory_trigger *trigger)
{
    AUTO_FREE char *key = xasprintf("%s/%s", trigger->namespace, trigger->name);
    map_put(&directory->changed, slice_of(key), directory);
}

static void subscribe(struct space *space, struct directory_trigger *trigger, const char *topic)
{
    if (!json_object_get(space->topics, topic))
        json_object_set_new(space->topics, topic, json_object());
    json_object_set_new(json_object_get(space->topics, topic), trigger->name, json_true());
    json_array_append_new(trigger->topics, json_string(topic));
}

static void unsubscribe(struct space *space, struct directory_trigger *trigger)
{
    size_t i;
    json_t *topic;
    json_array_foreach(trigger->topics, i, topic) {
        json_t *subscribers = json_object_get(space->topics, json_string_value(topic));
        json_object_del(subscribers, trigger->name);
        if (!json_object_size(subscribers))
            json_object_del(space->topics, json_string_value(topic));
    }
    json_array_clear(trigger->topics);
}

static void work_out(struct directory *directory, struct space *space,
                     struct directory_trigger *trigger)
{
    const char *type_name = json_text_at(trigger->object, "spec.type", "");
    const json_t *type = json_object_get(directory->types, type_name);
    struct delivery_policy policy = trigger_policy(trigger->object, type);
    json_decref(trigger->lanes);
    trigger->lanes = trigger_lanes(trigger->object, space->labels);
    trigger->carrier = json_bool_at(type, "spec.ownTopics", false) ? type_name : TRIGGER_TYPE_QUEUE;
    trigger->window = (int64_t)trigger_window(&policy);

    unsubscribe(space, trigger);
    AUTO_JSON json_t *config = trigger_config(trigger->object, type);
    size_t i;
    json_t *field;
    json_array_foreach(json_at(type, "spec.config"), i, field) {
        const json_t *topic = json_object_get(config, json_text_at(field, "name", ""));
        if (json_is_string(topic) && text_equal(json_text_at(field, "type", NULL), "topic"))
            subscribe(space, trigger, json_string_value(topic));
    }
    note_change(directory, trigger);
}

static void add_trigger(struct directory *directory, struct space *space, json_t *object)
{
    struct directory_trigger *trigger = xmalloc(sizeof *trigger);
    *trigger = (struct directory_trigger){
        .object = json_incref(object),
        .namespace = json_text_at(object, "metadata.namespace", ""),
        .name = json_text_at(object, "metadata.name", ""),
        .uid = json_text_at(object, "metadata.uid", ""),
        .topics = json_array(),
    };
    map_put(&space->triggers, slice_of(trigger->name), trigger);
    if (json_at(object, "spec.selector"))
        map_put(&space->selecting, slice_of(trigger->name), trigger);
    work_out(directory, space, trigger);
}

static void drop_trigger(struct directory *directory, struct space *space,
                         struct directory_trigger *trigger)
{
    map_remove(&space->triggers, slice_of(trigger->name));
    map_remove(&space->selecting, slice_of(trigger->name));
    unsubscribe(space, trigger);
    note_change(directory, trigger);
    free_trigger(trigger);
}

/* labels is NULL for a function that is gone. */
static void set_labels(struct directory *directory, struct space *space, const char *function,
                       json_t *labels)
{
    AUTO_JSON json_t *old = json_incref(json_object_get(space->labels, function));
    if (json_equal(old, labels))
        return;
    if (labels)
        json_object_set(space->labels, function, labels);
    else
        json_object_del(space->labels, function);

    MAP_FOR_EACH(entry, &space->selecting) {
        struct directory_trigger *trigger = entry->value;
        if (trigger_selects(trigger->object, old) != trigger_selects(trigger->object, labels))
            work_out(directory, space, trigger);
    }
}

/* Taking in objects. Each of these gets NULL for one that was deleted. */

static void take_type(struct directory *directory, const char *namespace, const char *name,
                      json_t *object)
{
    (void)namespace;
    if (object)
        json_object_set(directory->types, name, object);
    else
        json_object_del(directory->types, name);

    MAP_FOR_EACH(entry, &directory->spaces) {
        struct space *space = entry->value;
        MAP_FOR_EACH(slot, &space->triggers) {
            struct directory_trigger *trigger = slot->value;
            if (text_equal(json_text_at(trigger->object, "spec.type", NULL), name))
                work_out(directory, space, trigger);
        }
    }
}

static void take_function(struct directory *directory, const char *namespace, const char *name,
                          json_t *object)
{
    struct space *space = make_space(directory, namespace);
    if (!object) {
        set_labels(directory, space, name, NULL);
        json_object_del(space->revisions, name);
        return;
    }
    set_labels(directory, space, name, json_at(object, "metadata.labels") ?: json_null());
    json_object_set_new(space->revisions, name,
                        json_integer(json_int_at(object, "status.latestRevision", 1)));
}

static bool delivers_alike(const json_t *a, const json_t *b)
{
    static const char *const paths[] = {"metadata.uid", "spec", "status.lanes"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (!json_equal(json_at(a, paths[i]) ?: json_null(), json_at(b, paths[i]) ?: json_null()))
            return false;
    return true;
}

static void take_trigger(struct directory *directory, const char *namespace, const char *name,
                         json_t *object)
{
    struct space *space = make_space(directory, namespace);
    bool is_route = text_equal(json_text_at(object, "spec.type", NULL), "http");
    if (is_route)
        json_object_set_new(space->routes, name, json_true());
    else
        json_object_del(space->routes, name);

    json_t *next = is_route ? NULL : object;
    struct directory_trigger *old = map_get(&space->triggers, slice_of(name));
    if (old ? delivers_alike(old->object, next) : !next)
        return;

    if (old && !next)
        directory->events->on_removal(old, directory->arg);
    if (old)
        drop_trigger(directory, space, old);
    if (next)
        add_trigger(directory, space, next);
}

static const struct followed {
    enum kind_id kind;
    void (*take)(struct directory *, const char *namespace, const char *name, json_t *object);
} followed[] = {
    {KIND_TRIGGER_TYPE, take_type},
    {KIND_FUNCTION, take_function},
    {KIND_TRIGGER, take_trigger},
};

static void take_entry(struct directory *directory, const struct store_entry *entry)
{
    if (text_equal(entry->key, LAYOUT_RESTORE)) {
        directory->is_held = entry->value.data != NULL;
        return;
    }
    struct slice rest = slice_of(entry->key + strlen(LAYOUT_OBJECTS));
    const struct kind *kind = kind_by_plural(slice_split(&rest, '/'));
    struct slice space_name = slice_split(&rest, '/');
    AUTO_FREE char *namespace = xstrndup(space_name.data, space_name.length);

    for (size_t i = 0; i < ARRAY_LEN(followed); i++) {
        if (kind != &kinds[followed[i].kind])
            continue;
        AUTO_JSON json_t *object = NULL;
        struct error err;
        if (entry->value.data && layout_decode(entry->value, entry->revision, &object, &err) < 0)
            log_error("%s: %s", entry->key, err.message);
        else
            followed[i].take(directory, namespace, rest.data, object);
    }
    const struct space *space = map_get(&directory->spaces, space_name);
    if (space && is_empty(space))
        free_space(map_remove(&directory->spaces, space_name));
}

/* Following the store */

static void on_changes(struct store_result *result, void *arg);
static void on_mark(struct store_result *result, void *arg);
static void on_page(struct store_result *result, void *arg);

static void read_page(struct directory *directory, const char *from)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[followed[directory->loading].kind], NULL);
    struct store_range range = {prefix, .prefix = true, .from = from, .limit = OBJECTS_IN_A_PAGE};
    store_read(directory->store, &range, on_page, directory);
}

static void start_over(void *arg)
{
    struct directory *directory = arg;
    MAP_FOR_EACH(entry, &directory->spaces)
        free_space(entry->value);
    map_release(&directory->spaces);
    json_object_clear(directory->types);
    directory->load_is_reported = directory->is_held = false;
    directory->loading = 0;
    store_read(directory->store, &(struct store_range){.key = LAYOUT_RESTORE}, on_mark, directory);
}

static bool take_page(struct directory *directory, const struct store_result *result)
{
    if (result->code == 0) {
        for (size_t i = 0; i < result->page.count; i++)
            take_entry(directory, &result->page.entries[i]);
        return true;
    }
    directory->loaded = false;
    timer_start(directory->retry, result->code == -ERANGE ? 0 : SECOND_MS);
    if (result->code != -ERANGE)
        directory->events->on_progress(result->code, &result->error, directory->arg);
    return false;
}

static void report(struct directory *directory)
{
    if (directory->load_is_reported) {
        MAP_FOR_EACH(entry, &directory->changed) {
            struct slice name = slice_of(entry->key);
            struct slice namespace = slice_split(&name, '/');
            directory->events->on_change(namespace, name, directory->arg);
        }
    } else {
        directory->events->on_load(directory->arg);
    }
    map_release(&directory->changed);
    directory->load_is_reported = true;
    directory->events->on_progress(0, NULL, directory->arg);
}

static void report_hold(struct directory *directory)
{
    directory->load_is_reported = false;
    directory->events->on_progress(-EBUSY, &(struct error){DIRECTORY_HELD}, directory->arg);
}

static void follow(struct directory *directory)
{
    directory->loaded = !directory->is_held && directory->revision >= directory->true_from;
    if (directory->loaded)
        report(directory);
    else if (directory->is_held)
        report_hold(directory);
    struct store_watch watch = {LAYOUT_OBJECTS, directory->revision, .wait = true};
    store_watch(directory->store, &watch, on_changes, directory);
}

static void on_changes(struct store_result *result, void *arg)
{
    struct directory *directory = arg;
    if (!take_page(directory, result))
        return;
    directory->revision = result->page.revision;
    follow(directory);
}

static void on_mark(struct store_result *result, void *arg)
{
    struct directory *directory = arg;
    if (!take_page(directory, result))
        return;
    directory->revision = result->page.revision;
    read_page(directory, NULL);
}

static void on_page(struct store_result *result, void *arg)
{
    struct directory *directory = arg;
    const struct store_page *page = &result->page;
    if (!take_page(directory, result))
        return;
    directory->true_from = page->revision;

    if (page->more) {
        AUTO_FREE char *next = xasprintf("%s ", page->entries[page->count - 1].key);
        read_page(directory, next);
    } else if (++directory->loading < ARRAY_LEN(followed)) {
        read_page(directory, NULL);
    } else {
        follow(directory);
    }
}

struct directory *directory_start(uv_loop_t *loop, struct store *store,
                                  const struct directory_events *events, void *arg)
{
    struct directory *directory = xmalloc(sizeof *directory);
    *directory = (struct directory){
        .store = store,
        .events = events,
        .arg = arg,
        .retry = timer_new(loop, start_over, directory),
        .types = json_object(),
    };
    start_over(directory);
    return directory;
}

/* Questions */

int64_t directory_revision(const struct directory *directory)
{
    return directory && directory->loaded ? directory->revision : -1;
}

bool directory_is_held(const struct directory *directory)
{
    return directory && directory->is_held;
}

const struct directory_trigger *directory_trigger(struct directory *directory,
                                                  struct slice namespace, struct slice name)
{
    return map_get(&find_space(directory, namespace)->triggers, name);
}

const struct directory_trigger *directory_owner(struct directory *directory,
                                                const struct address *address)
{
    const struct directory_trigger *trigger =
        directory_trigger(directory, address->namespace, address->name);
    return trigger && slice_equal(slice_of(trigger->uid), address->uid) ? trigger : NULL;
}

bool directory_has_route(struct directory *directory, const char *namespace, const char *name)
{
    return json_object_get(find_space(directory, slice_of(namespace))->routes, name) != NULL;
}

const json_t *directory_topics(struct directory *directory, struct slice namespace)
{
    return find_space(directory, namespace)->topics;
}

int64_t directory_function(struct directory *directory, const char *namespace, struct slice name)
{
    const json_t *revisions = find_space(directory, slice_of(namespace))->revisions;
    return json_integer_value(json_object_getn(revisions, name.data, name.length));
}

void directory_each_trigger(struct directory *directory,
                            void (*visit)(const struct directory_trigger *trigger, void *arg),
                            void *arg)
{
    MAP_FOR_EACH(entry, &directory->spaces) {
        const struct space *space = entry->value;
        MAP_FOR_EACH(slot, &space->triggers)
            visit(slot->value, arg);
    }
}
