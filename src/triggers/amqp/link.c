#include "triggers/amqp/link.h"

/* Well under the number of fingerprints that the built-in queue remembers. */
enum { MOST_PREFETCH = 10000 };

struct link {
    const struct link_events *events;
    void *arg;
    struct companion *companion;
    bool abandoned;

    /* The thread's, until it ends. */
    struct session session;
    json_t *config;
    struct error failure;
};

struct note *note_new(enum note_kind kind, int64_t number)
{
    struct note *note = xmalloc(sizeof *note);
    *note = (struct note){.kind = kind, .number = number};
    return note;
}

void note_free(struct note *note)
{
    if (!note)
        return;
    list_remove(&note->node);
    event_release(&note->event);
    buffer_release(&note->correlation);
    free(note->text);
    free(note);
}

void note_free_all(struct list *notes)
{
    LIST_FOR_EACH(note, notes, struct note, node)
        note_free(note);
}

static void link_free(struct link *link)
{
    session_release(&link->session);
    json_decref(link->config);
    free(link);
}

static void run(struct companion *companion, void *arg)
{
    struct link *link = arg;
    struct error err;
    int r = session_open(&link->session, companion, &err);
    if (r == 0)
        r = link->events->work(&link->session, link->config, &err);
    if (r < 0)
        error_say(&link->failure, r, "%s: %s", link->session.peer.address, err.message);
    session_close(&link->session, r == 0);
}

static void on_heard(struct list_node *node, void *arg)
{
    struct link *link = arg;
    struct note *note = LIST_ITEM(node, struct note, node);
    if (!link->abandoned)
        link->events->heard(note, link->arg);
    note_free(note);
}

static void on_ended(struct list *uncollected, void *arg)
{
    struct link *link = arg;
    note_free_all(uncollected);
    if (!link->abandoned)
        link->events->ended(link->failure.message, link->arg);
    link_free(link);
}

int link_start(const struct source_options *options, const struct link_events *events, void *arg,
               struct link **ret, struct error *err)
{
    static const struct companion_events companion_events = {run, on_heard, on_ended};

    struct link *link = xmalloc(sizeof *link);
    *link = (struct link){
        .events = events,
        .arg = arg,
        .session = session_of(options),
        .config = json_deep_copy(options->config),
    };
    int64_t prefetch = json_int_at(link->config, "prefetch", (int64_t)options->window);
    json_object_set_new(link->config, "prefetch", json_integer(MIN(prefetch, MOST_PREFETCH)));

    link->companion = companion_start(options->loop, &companion_events, link);
    if (!link->companion) {
        int r = error_set(err, -errno, "start a thread");
        link_free(link);
        return r;
    }
    *ret = link;
    return 0;
}

void link_tell(struct link *link, struct note *note)
{
    companion_tell(link->companion, &note->node);
}

void link_dismiss(struct link *link)
{
    companion_dismiss(link->companion);
}

void link_abandon(struct link *link)
{
    if (!link)
        return;
    link->abandoned = true;
    companion_interrupt(link->companion);
}
