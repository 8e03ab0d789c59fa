/* json.h: conveniences over Jansson. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* Borrows the value at a dotted path such as "spec.scale.max". NULL if any step is missing. */
json_t *json_at(const json_t *root, const char *path);

/* The value at path, or the fallback where it is missing or of another type. */
const char *json_text_at(const json_t *root, const char *path, const char *fallback);
int64_t json_int_at(const json_t *root, const char *path, int64_t fallback);
bool json_bool_at(const json_t *root, const char *path, bool fallback);

/* Whether list is an array with an element that equals value. */
bool json_lists(const json_t *list, const json_t *value);

/* A string from any bytes: what is not UTF-8 is replaced. Never NULL. */
json_t *json_text(struct slice bytes);

/* Refuses repeated keys. The caller owns *ret. */
int json_parse(struct slice text, json_t **ret, struct error *err);

/* For what another system stores and we must be able to read: it also takes NUL in a string, and
 * makes the best of NUL in a key and of integers past 64 bits. */
int json_parse_leniently(struct slice text, json_t **ret, struct error *err);

/* Appends the value on one line, with no newline. */
void json_append(struct buffer *out, const json_t *value);
