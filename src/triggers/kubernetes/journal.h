/* journal.h: turns a tracker's lists and changes into what a trigger is to announce. Pure.
 *
 * A watch gives every change. A list comes at the start, and when Kubernetes has forgotten the
 * changes since our position; the second kind is compared with the census:
 *
 *   first start   list (announced only if `existing`), then watch from the list
 *   restart       list (not announced), then watch from the stored position
 *   history gone  list, announcing what is new, changed or gone, then watch from the list
 *
 * After a restart the census is ahead of the position until the watch has caught up. A comparison
 * then also goes by versions, and cannot know what was deleted before the restart. */
#pragma once

#include "kube/census.h"
#include "kube/tracker.h"

struct journal {
    /* Set by its user. */
    bool announces_existing;
    char *version;      /* all up to here has been announced; NULL before the first list ever */
    int64_t seen_at_ms; /* and so has all that was made before this time */
    void (*announce)(enum tracker_change change, json_t *object, void *arg);
    void *arg;

    struct census census;
    bool has_listed, is_ahead;
    int64_t list_began_at_ms;
};

/* What a list turns out to have been. */
enum journal_list {
    JOURNAL_BEGAN,
    JOURNAL_RESUMED,      /* the tracker is to be rewound to the journal's version */
    JOURNAL_BRIDGED,      /* a gap, in which only passing states were missed */
    JOURNAL_HALF_BRIDGED, /* a gap, in which deletions may have been missed too */
    JOURNAL_SET_BACK,     /* the stored position is from another history of the cluster */
};

void journal_begin_list(struct journal *journal, int64_t now_ms);
void journal_take_item(struct journal *journal, json_t *object);
enum journal_list journal_end_list(struct journal *journal, const char *version);

void journal_take_change(struct journal *journal, enum tracker_change change, json_t *object);
void journal_take_bookmark(struct journal *journal, const char *version, int64_t now_ms);

void journal_release(struct journal *journal);
