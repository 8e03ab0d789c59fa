/* log_shipper.h: sends functions' log lines to the controller in batches, and holds a bounded
 * number of them while it is away. Loop thread only. */
#pragma once

#include "client/client.h"
#include "sandbox/log_record.h"

struct log_shipper;

struct log_entry {
    const char *function_uid;
    int64_t revision;
    int64_t time_ms;
    const char *instance; /* or NULL */
    const char *stream;   /* "stdout", "stderr" or "platform" */
    struct slice request; /* may be empty */
    struct slice text;    /* any bytes */
};

struct log_shipper *log_shipper_new(struct client *client);

/* Drops the entry if far too many are waiting; see log_shipper_is_full. */
void log_shipper_add(struct log_shipper *shipper, const struct log_entry *entry);

/* The same for a record from a container's agent. */
void log_shipper_add_record(struct log_shipper *shipper, const struct log_record *record,
                            const char *function_uid, int64_t revision, const char *container_id);

/* While true, leave functions' output where it is: their agents buffer it and count what they drop.
 */
bool log_shipper_is_full(const struct log_shipper *shipper);
bool log_shipper_is_empty(const struct log_shipper *shipper);
