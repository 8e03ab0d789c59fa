/* report.h: keeps some fields of one trigger's status up to date, with few writes. */
#pragma once

#include "client/client.h"

struct report;

/* Copies what it needs of the trigger. */
struct report *report_new(struct client *client, const json_t *trigger);

/* Takes the reference to value; NULL removes the field. A change is written at once if urgent, and
 * otherwise within a second. A write that fails is tried again. */
void report_set(struct report *report, const char *field, json_t *value, bool urgent);

/* Accepts NULL. What has not been written is dropped. */
void report_free(struct report *report);
