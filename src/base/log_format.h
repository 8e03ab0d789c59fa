/* log_format.h: whether the log is text or JSON, and lines that are fields rather than a sentence.
 */
#pragma once

#include "base/buffer.h"

/* How a program that reads no settings file is told: "json", or else it writes text. */
#define LOG_FORMAT_VARIABLE "KAON_LOG_FORMAT"

void log_use_json(bool is_wanted);
void log_use_format_of_environment(void);
bool log_is_json(void);

/* A line of fields is begin, any fields, and end, which logs it. They become members of its JSON
 * object, or NAME=VALUE words. Names are ours and need no escaping; text may be any bytes. */
struct log_entry {
    struct buffer line;
};

struct log_entry log_entry_begin(const char *message);
void log_entry_text(struct log_entry *entry, const char *name, struct slice text);
void log_entry_number(struct log_entry *entry, const char *name, uint64_t number);
void log_entry_thousandths(struct log_entry *entry, const char *name, uint64_t thousandths);
void log_entry_end(struct log_entry *entry);
