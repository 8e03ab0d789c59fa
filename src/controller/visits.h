/* visits.h: the API's part of the access log. */
#pragma once

#include "controller/call.h"

/* For a call whose token has been checked. */
void visits_note_identity(const struct call *call);

/* The API's on_summary. */
void visits_log(const struct http_request *request, const struct http_summary *summary, void *arg);
