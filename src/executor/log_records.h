/* log_records.h: the lines of an agent's log pipe, which are not to be trusted. */
#pragma once

#include "executor/log_shipper.h"

struct log_record {
    int64_t time_ms, instance;
    const char *stream; /* static */
    struct slice request, text;
};

/* Borrows from line. False if it does not parse, as the half that a killed executor left. */
bool log_record_parse(struct slice line, struct log_record *ret);

void log_record_ship(const struct log_record *record, struct log_shipper *logs,
                     const char *function_uid, int64_t revision, const char *container_id);
