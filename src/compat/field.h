/* field.h: reads a foreign object, and notes what has been read.
 *
 * Whatever no translator reads gets a warning, unless it is empty, zero or false. So nothing is
 * dropped silently, and a translator need only speak of what it knows.
 *
 * Each call takes a field and a dotted path below it, which is "" for the field itself. Keys match
 * in any case. Null, "", [] and {} count as absent. A value of the wrong type is a fault, and reads
 * as absent. Fields, and all that they lend, last as long as the import. */
#pragma once

#include "compat/import.h"

struct field;
struct foreign;

/* Never NULL, though it may be absent. This alone reads nothing, nor do the next four. */
struct field *field_at(struct field *from, const char *path);

/* The same for one key, which matches exactly and may hold dots. */
struct field *field_member(struct field *map, const char *key);

bool field_has(struct field *from, const char *path);
struct foreign *field_owner(const struct field *field);

/* Its key in the mapping that holds it, or its index in the list. */
const char *field_key(const struct field *field);

/* The first item of a list, or member of a mapping, and then the next. NULL past the last. */
struct field *field_first_item(struct field *from, const char *path);
struct field *field_first_member(struct field *from, const char *path);
struct field *field_next(struct field *field);

#define FIELD_FOR_ITEMS(item, from, path) \
    for (struct field *item = field_first_item(from, path); item; item = field_next(item))
#define FIELD_FOR_MEMBERS(item, from, path) \
    for (struct field *item = field_first_member(from, path); item; item = field_next(item))

/* Numbers and booleans may be quoted, and may stand for text. */
const char *field_text(struct field *from, const char *path, const char *fallback);
int64_t field_int(struct field *from, const char *path, int64_t fallback);
bool field_bool(struct field *from, const char *path, bool fallback);

/* field_text, where absence is a fault and gives NULL. */
const char *field_required(struct field *from, const char *path);

/* Kubernetes quantities, such as "128Mi", "1e9" and "100m". 0 if absent. */
int64_t field_bytes(struct field *from, const char *path);
int64_t field_millicores(struct field *from, const char *path);

/* Reads all of it, whatever it is. NULL if it is absent. */
const json_t *field_value(struct field *from, const char *path);

/* For what asks for nothing, such as a status: all of it passes without a warning. */
void field_skip(struct field *from, const char *path);

/* The same, but only if it has this value, which is its default or what happens here anyway. */
void field_skip_if(struct field *from, const char *path, const char *value);

/* Keeps it out of the original that is stored: for code, and for anything secret. */
void field_withhold(struct field *from, const char *path);

/* Has the original show value, which is taken, in its place. */
void field_redact(struct field *from, const char *path, json_t *value);

/* Each makes a remark at the field's line, once however often it is made, and reads the field. The
 * text follows the field's path and a colon. */
void field_notice(struct field *from, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);
void field_warn(struct field *from, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);
void field_fault(struct field *from, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);

/* Warns "is not honoured: REASON", unless it is absent, zero or false. */
void field_decline(struct field *from, const char *path, const char *reason);
