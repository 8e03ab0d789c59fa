/* render.h: spells out reports, a piece at a time. Pure. */
#pragma once

#include "metrics/report.h"

enum metrics_format {
    METRICS_TEXT, /* Prometheus's */
    METRICS_JSON, /* api/openapi.yaml has the fields */
};

/* Set the first four, and leave the rest zero. */
struct rendering {
    enum metrics_format format;
    struct list *reports;
    int64_t time_ms;  /* since 1970 */
    bool is_complete; /* every process has answered */

    bool has_begun, has_series;
    enum metric_id id;
    struct list_node *report; /* NULL before the metric's heading */
    size_t offset;            /* in its rows */
};

/* Appends until out holds at least size bytes. False once there is no more. */
bool rendering_continue(struct rendering *rendering, size_t size, struct buffer *out);

const char *metrics_content_type(enum metrics_format format);
