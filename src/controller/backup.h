/* backup.h: GET /v1/backup. */
#pragma once

#include "controller/call.h"

void backup_send(const struct call *call);
