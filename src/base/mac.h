/* mac.h: text that proves who wrote it. */
#pragma once

/* "TEXT.MAC", where the MAC is by key, of text and secret. The caller frees it. */
char *mac_append(const char *key, const char *text, const char *secret);
