/* server.h: how a foreign command reaches our server. */
#pragma once

#include "cli/foreign/command.h"
#include "cli/session.h"

/* session_open, heeding --namespace alone: other flags, such as --data, mean something else. */
int foreign_session_open(const struct arguments *arguments, struct session **ret,
                         struct error *err);
