/* notify.h: tells systemd how the server is doing, by the protocol of sd_notify(3). */
#pragma once

#include "base/macros.h"

/* Sends lines of KEY=VALUE to $NOTIFY_SOCKET. Does nothing without one, and never waits. */
void notify_send(const char *format, ...) PRINTF_LIKE(1, 2);

/* Sets the line that `systemctl status` shows. */
void notify_status(const char *format, ...) PRINTF_LIKE(1, 2);
