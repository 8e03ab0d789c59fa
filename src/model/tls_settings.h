/* tls_settings.h: the `tls` part of the settings. It needs no TLS library. */
#pragma once

#include "model/schema.h"

enum tls_listener { TLS_LISTENER_PUBLIC, TLS_LISTENER_API };

extern const struct schema tls_settings_fields[];

/* Whether a listener at this address speaks TLS. tls may be NULL. A Unix socket never does. */
bool tls_settings_cover(const json_t *tls, enum tls_listener listener, const char *address);

/* "https" or "http", by the same rule. */
const char *tls_settings_scheme(const json_t *tls, enum tls_listener listener, const char *address);

/* Makes the paths of certificates and keys absolute, since roles have another working folder.
 * Relative ones are in the folder of the file beside, or if that is NULL in the working folder. */
void tls_settings_anchor(json_t *tls, const char *beside);
