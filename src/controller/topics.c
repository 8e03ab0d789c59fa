#include "controller/topics.h"

#include "controller/dispatch.h"
#include "controller/recipients.h"
#include "controller/reply.h"

/* Merges the topics that have triggers, which are few, with pages of those that have events. */
struct listing {
    struct reply reply;
    char *prefix, *last; /* of mailboxes */
    json_t **wanted;     /* items, in order of name */
    size_t wanted_count, next_wanted, written;
};

struct purge {
    struct reply reply;
    char *mailbox;
    struct queue_write write;
    int64_t count;
};

/* Listing */

/* Takes the reference to triggers. */
static json_t *new_item(const char *name, int64_t queued, json_t *triggers)
{
    return json_pack("{ss si sI so}", "name", name, "unclaimed", 0, "queued", (json_int_t)queued,
                     "triggers", triggers);
}

static int64_t count_queued(struct post *post, const char *namespace, const char *topic)
{
    CLEANUP(recipients_release) struct recipients recipients = {0};
    recipients_of_topic(&recipients, post->directory, slice_of(namespace), slice_of(topic), "");
    int64_t count = 0;
    for (size_t i = 0; i < recipients.count; i++)
        count += dispatch_count(post->dispatch, recipients.items[i].mailbox);
    return count;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(json_text_at(*(json_t *const *)a, "name", ""),
                  json_text_at(*(json_t *const *)b, "name", ""));
}

static json_t *keys_of(json_t *object)
{
    json_t *keys = json_array();
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        json_array_append_new(keys, json_string(key));
    return keys;
}

static void gather_wanted(struct listing *listing, struct post *post, const char *namespace)
{
    json_t *topics = (json_t *)directory_topics(post->directory, slice_of(namespace));
    listing->wanted = xcalloc(json_object_size(topics) + 1, sizeof(json_t *));
    const char *topic;
    json_t *triggers;
    json_object_foreach(topics, topic, triggers)
        listing->wanted[listing->wanted_count++] =
            new_item(topic, count_queued(post, namespace, topic), keys_of(triggers));
    qsort(listing->wanted, listing->wanted_count, sizeof(json_t *), compare_items);
}

static void append_item(struct listing *listing, const json_t *item, struct buffer *out)
{
    if (listing->written++)
        buffer_append_byte(out, ',');
    json_append(out, item);
}

/* Appends the wanted topics that come before name. Returns name's own item, for the caller. */
static json_t *advance_to(struct listing *listing, const char *name, struct buffer *out)
{
    for (json_t *item; (item = listing->wanted[listing->next_wanted]); listing->next_wanted++) {
        int order = strcmp(json_text_at(item, "name", ""), name);
        if (order > 0)
            break;
        if (order == 0)
            return json_incref(listing->wanted[listing->next_wanted++]);
        append_item(listing, item, out);
    }
    return new_item(name, 0, json_array());
}

static void on_mailboxes(struct queue_result *result, void *arg)
{
    struct listing *listing = arg;
    if (!reply_resume(&listing->reply, result->code, &result->error))
        return;

    AUTO_BUFFER struct buffer out = {0};
    if (!listing->reply.begun)
        buffer_append(&out, SLICE("{\"items\":["));
    for (size_t i = 0; i < result->count; i++) {
        const struct queue_entry *entry = &result->entries[i];
        AUTO_JSON json_t *item = advance_to(listing, entry->name + strlen(listing->prefix), &out);
        json_object_set_new(item, "unclaimed", json_integer(entry->due + entry->delayed));
        append_item(listing, item, &out);
    }
    if (result->more) {
        replace_string(&listing->last, result->entries[result->count - 1].name);
        reply_write(&listing->reply, buffer_slice(&out));
        reply_pump(&listing->reply);
        return;
    }
    while (listing->next_wanted < listing->wanted_count)
        append_item(listing, listing->wanted[listing->next_wanted++], &out);
    buffer_append(&out, SLICE("]}\n"));
    reply_write(&listing->reply, buffer_slice(&out));
    reply_end(&listing->reply);
}

static bool fetch_mailboxes(struct reply *reply)
{
    struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    struct queue_query query = {QUEUE_MAILBOXES, listing->prefix, listing->last};
    queue_read(reply->controller->post->queue, &query, on_mailboxes, listing);
    return true;
}

static void release_listing(struct reply *reply)
{
    AUTO_FREE struct listing *listing = CONTAINER_OF(reply, struct listing, reply);
    for (size_t i = 0; i < listing->wanted_count; i++)
        json_decref(listing->wanted[i]);
    free(listing->wanted);
    free(listing->prefix);
    free(listing->last);
}

void topics_list(const struct call *call)
{
    static const struct reply_type type = {"application/json", fetch_mailboxes, release_listing};
    if (!post_is_ready(call, topics_list))
        return;

    struct listing *listing = xcalloc(1, sizeof *listing);
    listing->prefix = address_of_topic(call->namespace, "");
    gather_wanted(listing, call->controller->post, call->namespace);
    reply_start(&listing->reply, &type, call);
}

/* Purging */

static void on_dropped(struct queue_result *result, void *arg)
{
    struct purge *purge = arg;
    if (!reply_resume(&purge->reply, result->code, &result->error))
        return;
    purge->count += purge->write.count;
    if (purge->write.count) {
        reply_pump(&purge->reply);
        return;
    }
    AUTO_JSON json_t *body = json_pack("{sI}", "purged", (json_int_t)purge->count);
    call_answer(reply_detach(&purge->reply), 200, body, NULL);
}

static bool drop_slice(struct reply *reply)
{
    struct purge *purge = CONTAINER_OF(reply, struct purge, reply);
    purge->write = (struct queue_write){QUEUE_DROP, .mailbox = purge->mailbox};
    queue_commit(reply->controller->post->queue, &purge->write, 1, on_dropped, purge);
    return true;
}

static void release_purge(struct reply *reply)
{
    AUTO_FREE struct purge *purge = CONTAINER_OF(reply, struct purge, reply);
    free(purge->mailbox);
}

void topics_purge(const struct call *call)
{
    static const struct reply_type type = {.fetch = drop_slice, .release = release_purge};

    struct error err;
    if (name_check_topic(call->item, &err) < 0) {
        http_respond_problem(call->request, 404, "topic: %s", err.message);
        return;
    }
    if (!post_is_ready(call, topics_purge))
        return;

    struct purge *purge = xcalloc(1, sizeof *purge);
    purge->mailbox = address_of_topic(call->namespace, call->item);
    reply_start(&purge->reply, &type, call);
}
