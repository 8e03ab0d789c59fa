/* log_outlet.h: writes the log's lines to stderr without ever waiting for its reader. Any thread.
 *
 * What a pipe, socket or terminal will not take now is kept, up to a bound, and written by a thread
 * that lasts until it has caught up. */
#pragma once

#include "base/slice.h"

/* line ends in a newline. False if there was no room for it. */
bool log_outlet_write(struct slice line);
