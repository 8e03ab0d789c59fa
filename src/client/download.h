/* download.h: fetches a file from the web. It blocks, so it is for commands and not for roles. */
#pragma once

#include "base/error.h"

/* Whether place starts with http:// or https://, and so names no file. */
bool download_is_url(const char *place);

/* Writes to out what an http or https URL gives, following redirects. -EFBIG past limit bytes, and
 * -ETIMEDOUT if it stalls or takes too long. err does not name the URL, which may hold a password.
 */
int download(const char *url, int64_t limit, int out, struct error *err);

/* url without a password or a query, for messages. The caller frees it. */
char *download_describe(const char *url);
