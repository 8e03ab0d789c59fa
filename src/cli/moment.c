#include "cli/moment.h"

#include "base/units.h"

int moment_parse(const char *flag, const char *text, struct timestamp *ret, struct error *err)
{
    int64_t ms, now = clock_wall_ms();
    if (duration_parse(text, &ms, err) == 0)
        ms = now - MIN(ms, now);
    else if (timestamp_parse(text, &ms) < 0)
        return usage_error(err,
                           "--%s must be a duration such as 1h, or a time such as "
                           "2030-01-31T09:00:00Z, not \"%s\"",
                           flag, text);
    *ret = timestamp_of(ms);
    return 0;
}
