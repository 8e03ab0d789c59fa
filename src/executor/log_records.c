#include "executor/log_records.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

enum { LONGEST_REQUEST = 32 };

static const char *known_stream(struct slice name)
{
    static const char *const streams[] = {"stdout", "stderr", "platform"};
    for (size_t i = 0; i < ARRAY_LEN(streams); i++)
        if (slice_equal(name, slice_of(streams[i])))
            return streams[i];
    return NULL;
}

bool log_record_parse(struct slice line, struct log_record *ret)
{
    struct log_record record;
    if (text_parse_number(slice_split(&line, '\t'), &record.time_ms) < 0 ||
        text_parse_number(slice_split(&line, '\t'), &record.instance) < 0)
        return false;
    record.stream = known_stream(slice_split(&line, '\t'));
    record.request = slice_split(&line, '\t');
    record.text = line;
    if (!record.stream || record.request.length > LONGEST_REQUEST)
        return false;
    *ret = record;
    return true;
}

void log_record_ship(const struct log_record *record, struct log_shipper *logs,
                     const char *function_uid, int64_t revision, const char *container_id)
{
    AUTO_FREE char *id = xasprintf("%s-%" PRId64, container_id, record->instance);
    struct log_entry entry = {
        .function_uid = function_uid,
        .revision = revision,
        .time_ms = MIN(record->time_ms, clock_wall_ms()),
        .instance = id,
        .stream = record->stream,
        .request = record->request,
        .text = record->text,
    };
    log_shipper_add(logs, &entry);
}
