/* parse.h: command lines for tests, and what they make of a spec. */
#pragma once

#include "cli/command.h"
#include "model/patch.h"

#define AUTO_ARGUMENTS CLEANUP(arguments_release)

#define PARSE(command, ret, err, ...)                       \
    arguments_parse(command, (const char *[]){__VA_ARGS__}, \
                    sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *), ret, err)

/* On one line, with single quotes. The caller frees it. */
static inline char *patched_spec(json_t *stored, json_t *patch)
{
    AUTO_JSON json_t *merged = patch_merge(stored, patch);
    char *text = json_dumps(json_at(merged, "spec"), JSON_COMPACT | JSON_SORT_KEYS);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return text;
}
