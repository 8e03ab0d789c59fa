/* certificates.h: a certificate with its chain and key, from PEM files. Any thread. */
#pragma once

#include <openssl/x509.h>

#include "base/digest.h"
#include "base/error.h"

struct certificate {
    X509 *leaf;
    STACK_OF(X509) * chain;
    EVP_PKEY *key;
};

/* Blocks. Fails unless both files are whole, belong together and would do for a handshake. They may
 * be one file. The caller owns *ret. */
int certificate_read(const char *cert_path, const char *key_path, struct certificate **ret,
                     struct error *err);

/* Changes whenever what the files hold does, or the reason why they cannot be read. Blocks. */
struct digest certificate_fingerprint(const char *cert_path, const char *key_path);

/* Better is greater. */
enum certificate_fit { CERTIFICATE_UNFIT, CERTIFICATE_FITS_BY_WILDCARD, CERTIFICATE_FITS };
enum certificate_fit certificate_fit(const struct certificate *certificate, const char *host);

int64_t certificate_start_ms(const struct certificate *certificate);
int64_t certificate_expiry_ms(const struct certificate *certificate);

/* Accepts a NULL *certificate, and leaves one. */
void certificate_free(struct certificate **certificate);
#define AUTO_CERTIFICATE CLEANUP(certificate_free)
