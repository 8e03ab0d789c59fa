/* disk.h: keeps minFreeDisk of the data folder's disk for deleting, settling events and starting
 * functions. It asks the file system, which on a shared volume may block. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* In bytes; INT64_MAX if the disk does not say. */
int64_t disk_free_space(void);

/* -ENOSPC, with the remedy, unless that many more bytes would leave reserve of them free. */
int disk_check_room(int64_t reserve, int64_t bytes, struct error *err);
