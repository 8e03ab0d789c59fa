#include "controller/visits.h"

#include "http/access_log.h"

#define REMARK_USER "user"
#define REMARK_PLATFORM "platform"

void visits_note_identity(const struct call *call)
{
    if (!call->controller->role->settings.access_log || !call->identity.actor)
        return;
    const char *remark = call->identity.actor & BY_PLATFORM ? REMARK_PLATFORM : REMARK_USER;
    http_request_remark(call->request, remark, slice_of(call->identity.name));
}

void visits_log(const struct http_request *request, const struct http_summary *summary, void *arg)
{
    (void)arg;
    /* In a cluster the roles' leases, watches and reports would drown out everything else. */
    if (json_at(summary->remarks, REMARK_PLATFORM))
        return;

    /* The other remarks are the audit log's. */
    AUTO_JSON json_t *remarks =
        json_pack("{sO*}", REMARK_USER, json_at(summary->remarks, REMARK_USER));
    struct http_summary shown = *summary;
    shown.remarks = remarks;
    http_log_access(request, &shown, "api", request->peer);
}
