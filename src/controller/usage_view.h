/* usage_view.h: a function's usage as the API's JSON. */
#pragma once

#include "controller/usage_book.h"

/* Appends a Usage. record may be NULL, for a function that has done nothing. */
void usage_view_series(const struct usage_record *record, enum usage_range_id id, int64_t now_ms,
                       struct buffer *out);

/* Whether it has had a call or an instance in the last hour. */
bool usage_view_is_recent(const struct usage_record *record, int64_t now_ms);

/* Appends a RecentUsage. */
void usage_view_summary(const struct usage_record *record, int64_t now_ms, struct buffer *out);
