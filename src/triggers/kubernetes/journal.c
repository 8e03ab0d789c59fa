#include "triggers/kubernetes/journal.h"

#include "base/clock.h"
#include "base/text.h"

/* A creation time is in whole seconds, by another machine's clock. */
#define CLOCK_SLACK_MS (2 * SECOND_MS)

/* Versions are numbers, except from some extension servers, for which it gives the fallback. */
static bool is_later(const char *version, const char *other, bool fallback)
{
    int64_t number, other_number;
    if (text_parse_number(slice_of(version), &number) < 0 ||
        text_parse_number(slice_of(other), &other_number) < 0)
        return fallback;
    return number > other_number;
}

static const char *version_of(const json_t *object)
{
    return json_text_at(object, "metadata.resourceVersion", "");
}

static bool announces_list(const struct journal *journal)
{
    return journal->has_listed || (!journal->version && journal->announces_existing);
}

static void on_gone(json_t *remains, void *arg)
{
    struct journal *journal = arg;
    if (announces_list(journal))
        journal->announce(TRACKER_DELETED, remains, journal->arg);
}

static void ignore_gone(json_t *remains, void *arg)
{
    (void)remains;
    (void)arg;
}

void journal_begin_list(struct journal *journal, int64_t now_ms)
{
    journal->list_began_at_ms = now_ms;
    census_begin_round(&journal->census);
}

static bool may_be_new(const struct journal *journal, const json_t *object)
{
    int64_t created_ms;
    const char *created = json_text_at(object, "metadata.creationTimestamp", "");
    return timestamp_parse(created, &created_ms) < 0 ||
           created_ms + CLOCK_SLACK_MS > journal->seen_at_ms;
}

void journal_take_item(struct journal *journal, json_t *object)
{
    enum census_verdict verdict = census_put(&journal->census, object, on_gone, journal);
    if (!announces_list(journal))
        return;

    bool unseen = journal->is_ahead && is_later(version_of(object), journal->version, true);
    if (verdict == CENSUS_NEW || (unseen && may_be_new(journal, object)))
        journal->announce(TRACKER_ADDED, object, journal->arg);
    else if (verdict == CENSUS_CHANGED || unseen)
        journal->announce(TRACKER_MODIFIED, object, journal->arg);
}

static enum journal_list judge_list(const struct journal *journal, const char *version)
{
    if (journal->has_listed)
        return journal->is_ahead ? JOURNAL_HALF_BRIDGED : JOURNAL_BRIDGED;
    if (!journal->version)
        return JOURNAL_BEGAN;
    return is_later(journal->version, version, false) ? JOURNAL_SET_BACK : JOURNAL_RESUMED;
}

enum journal_list journal_end_list(struct journal *journal, const char *version)
{
    census_end_round(&journal->census, on_gone, journal);
    enum journal_list outcome = judge_list(journal, version);
    journal->has_listed = true;
    journal->is_ahead = outcome == JOURNAL_RESUMED;
    if (!journal->is_ahead)
        journal_take_bookmark(journal, version, journal->list_began_at_ms);
    return outcome;
}

void journal_take_change(struct journal *journal, enum tracker_change change, json_t *object)
{
    /* The watch itself tells of every deletion. */
    if (change == TRACKER_DELETED)
        census_remove(&journal->census, object);
    else
        census_put(&journal->census, object, ignore_gone, NULL);
    journal->announce(change, object, journal->arg);
    replace_string(&journal->version, version_of(object));
}

void journal_take_bookmark(struct journal *journal, const char *version, int64_t now_ms)
{
    replace_string(&journal->version, version);
    journal->seen_at_ms = now_ms;
    journal->is_ahead = false;
}

void journal_release(struct journal *journal)
{
    census_release(&journal->census);
    free(take_ptr(&journal->version));
}
