/* parts.h: a Function's source.parts, gathered from files, the manifest and the web. */
#pragma once

#include "base/json.h"
#include "bundle/bundle.h"

/* Writes their bundle to out. They have passed the schema, and their paths are as seen from here.
 */
int parts_pack(const json_t *parts, const struct bundle_limits *limits, int out, struct error *err);

/* A few words for messages. The caller frees them. */
char *parts_describe(const json_t *parts);
