/* log.h: the platform's own messages, one line each on stderr. Functions' logs are not these. */
#pragma once

#include "base/macros.h"

/* Names this process in every later line. Borrows name for good. */
void log_set_name(const char *name);

void log_line(const char *level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_info(...) log_line("", __VA_ARGS__)
#define log_warning(...) log_line("warning: ", __VA_ARGS__)
#define log_error(...) log_line("error: ", __VA_ARGS__)
