/* yaml.h: YAML, and so JSON too, to and from Jansson values.
 *
 * An unquoted scalar becomes a number or a boolean only if that would be written back the same way.
 * So 12 and true are typed, while 1.10, 007 and yes stay text, and a schema decides what they mean.
 */
#pragma once

#include "base/json.h"

struct yaml_document {
    json_t *value; /* no part of it is shared, even if it came from an anchor */
    json_t *place; /* for yaml_line */
};

struct yaml_file {
    struct yaml_document *documents; /* the empty ones are left out */
    size_t count;
};

/* Takes text as charset_decode_file does. An error starts "NAME:LINE: ". The caller releases *ret.
 */
int yaml_read(const char *name, struct slice bytes, struct yaml_file *ret, struct error *err);

/* The same for a file of up to 1 MiB. Blocks. */
int yaml_read_file(const char *path, struct yaml_file *ret, struct error *err);

/* Leaves an empty file. */
void yaml_release(struct yaml_file *file);
#define AUTO_YAML CLEANUP(yaml_release)

/* The line, from 1, of a dotted path as in struct fault, or of as much of it as the document has.
 */
int yaml_line(const struct yaml_document *document, const char *field);

/* Appends one document, without "---", that any YAML reader takes for the same value. */
void yaml_append(struct buffer *out, const json_t *value);
