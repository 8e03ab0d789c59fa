/* usage_sender.h: gathers what functions do for a second, and sends it to the controller. While
 * that is away it holds a bounded amount. Loop thread only. */
#pragma once

#include "client/client.h"
#include "metrics/usage.h"

struct usage_sender;

/* Borrows client. Both last as long as the process. */
struct usage_sender *usage_sender_new(struct client *client);

/* The function's row in the next batch, for the caller to count in before the loop goes on. */
struct usage_row *usage_sender_row(struct usage_sender *sender, const char *uid,
                                   const char *namespace, const char *name);

/* For a process that is leaving, to call until it returns true: all has been sent, or the
 * controller is away or slow. Accepts NULL. */
bool usage_sender_flush(struct usage_sender *sender);
