/* tracing.h: the settings' "tracing", as docs/tracing.md describes it. */
#pragma once

#include "model/schema.h"

/* How a trigger controller, which reads no settings file, is given them: as JSON. */
#define TRACING_VARIABLE "KAON_TRACING"

enum { TRACING_RATIO_UNIT = 1000000 };

extern const struct schema tracing_fields[];

/* Reads a share from 0 to 1, in TRACING_RATIO_UNITs. */
int tracing_parse_ratio(const char *text, int64_t *ret, struct error *err);

/* Whether the collector can be sent such a header. Neither quotes its text, which may be secret. */
int tracing_check_header_name(const char *name, struct error *err);
int tracing_check_header_value(const char *value, struct error *err);
