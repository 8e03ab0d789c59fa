#include "cli/revisions.h"

#include "base/text.h"
#include "cli/outcome.h"
#include "model/canary.h"
#include "model/revision.h"

const char *build_state(const json_t *revision)
{
    static const char *const names[] = {
        [BUILD_NOT_NEEDED] = "",     [BUILD_QUEUED] = "queued", [BUILD_RUNNING] = "building",
        [BUILD_SUCCEEDED] = "built", [BUILD_FAILED] = "failed", [BUILD_CANCELLED] = "cancelled",
    };
    return names[revision_build_phase(revision)];
}

char *revision_path(const json_t *function, int64_t number)
{
    struct reference reference = reference_of(function);
    AUTO_FREE char *name = xasprintf("%s@%jd", reference.name, (intmax_t)number);
    return reference_path((struct reference){&kinds[KIND_REVISION], reference.namespace, name}, "");
}

int revision_fetch(struct session *session, const json_t *function, int64_t number, json_t **ret,
                   struct error *err)
{
    AUTO_FREE char *path = revision_path(function, number);
    return session_call(session, &(struct client_request){.path = path}, NULL, ret, err);
}

int revision_parse(const char *name, const char *word, int64_t *ret, struct error *err)
{
    struct slice digits = slice_of(word);
    if (slice_starts_with(digits, slice_of(name)) && word[strlen(name)] == '@')
        digits = slice_skip(digits, strlen(name) + 1);
    if (text_parse_number(digits, ret) < 0 || *ret == 0)
        return usage_error(err, "\"%s\" is not a revision number: see \"kaon get revisions %s\"",
                           word, name);
    return 0;
}

const char *function_state(const json_t *function, const json_t *latest)
{
    bool building = build_is_under_way(revision_build_phase(latest));
    enum canary_phase phase = canary_status_read(function).phase;
    if (phase == CANARY_ROLLED_BACK)
        return "rolled back";
    if (phase == CANARY_RUNNING)
        return "canary";
    return building ? "building" : outcome_name(outcome_of(function));
}

json_t *revision_awaited(struct session *session, const json_t *function)
{
    json_t *revision = NULL;
    struct error ignored;
    if (outcome_of(function) == OUTCOME_LOADING)
        revision_fetch(session, function, json_int_at(function, "status.latestRevision", 0),
                       &revision, &ignored);
    return revision;
}
