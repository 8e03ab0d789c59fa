/* sessions.h: how a browser signs in and out without ever holding a lasting token. See grant.h. */
#pragma once

#include "controller/call.h"

void sessions_issue_ticket(const struct call *call);

/* For a ticket, which it uses up, or for a token. */
void sessions_begin(const struct call *call);

/* Ends the one that makes the call. */
void sessions_end(const struct call *call);
