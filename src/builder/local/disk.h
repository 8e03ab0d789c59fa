/* disk.h: measures, hands over and removes folders that user code has written. None of these
 * follows a link. Blocks; safe on any thread. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* More than any limit, yet safe to add up. */
#define DISK_UNMEASURABLE ((int64_t)1 << 50)

/* The bytes of disk in use at and below path, which may be changing. DISK_UNMEASURABLE if its
 * folders are nested absurdly deep. */
int64_t disk_usage(const char *path);

int disk_give(const char *path, uid_t owner, struct error *err);

/* However deep it is. Logs a failure. */
void disk_remove(const char *path);
