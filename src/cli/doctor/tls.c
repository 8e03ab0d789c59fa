/* Whether the certificates can be served, and the API's tokens stay out of the clear. */
#include <sys/stat.h>

#include "base/clock.h"
#include "cli/doctor/checks.h"
#include "cli/serve.h"
#include "edge/certificates.h"
#include "edge/edge.h"

#define LONGEST_NOTICE_MS (14 * 24 * HOUR_MS)

/* Tools renew with a third of the life to go, so one with less than a sixth has been missed. */
enum { LAST_PART_OF_LIFE = 6 };

static const char renew[] = "Renew it in the same files: a running server takes it up by itself";

static void check_dates(struct checkup *checkup, const char *path,
                        const struct certificate *certificate)
{
    int64_t now_ms = clock_wall_ms();
    int64_t start_ms = certificate_start_ms(certificate);
    int64_t expiry_ms = certificate_expiry_ms(certificate);
    int64_t notice_ms = MIN((expiry_ms - start_ms) / LAST_PART_OF_LIFE, LONGEST_NOTICE_MS);
    struct timestamp expiry = timestamp_of(expiry_ms);

    if (now_ms > expiry_ms)
        checkup_add(checkup, LEVEL_ERROR, renew, "%s expired at %s", path, expiry.text);
    else if (now_ms < start_ms)
        checkup_add(checkup, LEVEL_ERROR, "Check the machine's clock, or use another until then",
                    "%s is not valid before %s", path, timestamp_of(start_ms).text);
    else if (now_ms > expiry_ms - notice_ms)
        checkup_add(checkup, LEVEL_WARNING, renew, "%s expires soon, at %s", path, expiry.text);
    else
        checkup_add(checkup, LEVEL_OK, NULL, "%s is valid until %s", path, expiry.text);
}

static void check_pair(struct checkup *checkup, const char *cert_path, const char *key_path)
{
    AUTO_CERTIFICATE struct certificate *certificate = NULL;
    struct error err;
    if (certificate_read(cert_path, key_path, &certificate, &err) < 0) {
        checkup_add(checkup, LEVEL_ERROR,
                    "Give a certificate with its chain, and its own key, as PEM files that the "
                    "server's user can read",
                    "%s", err.message);
        return;
    }
    check_dates(checkup, cert_path, certificate);

    struct stat key;
    if (stat(key_path, &key) == 0 && (key.st_mode & S_IROTH))
        checkup_add(checkup, LEVEL_WARNING, "Take that right away, with chmod o-r",
                    "the mode of the private key %s lets everyone read it", key_path);
}

static void check_api(struct checkup *checkup, const char *api)
{
    struct settings strict = checkup->settings;
    strict.allow_plain_api = false;
    struct error ignored;
    if (edge_check_api(&strict, api, &ignored) == 0)
        checkup_add(checkup, LEVEL_OK, NULL, "an API on %s sends no other machine plain HTTP", api);
    else if (checkup->settings.allow_plain_api)
        checkup_add(checkup, LEVEL_WARNING, "Serve it over TLS, unless the network is private",
                    "the API on %s carries tokens and secrets in the clear", api);
    else
        checkup_add(checkup, LEVEL_ERROR,
                    "Serve it over TLS with --tls-cert and --tls-key, keep it on 127.0.0.1, or "
                    "give --allow-plain-api if the network is private",
                    "the server refuses to start with a plain API on %s", api);
}

void check_tls(struct checkup *checkup)
{
    /* A running server has passed this check, on an address that need not be the default. */
    const char *api =
        arguments_value(checkup->arguments, "api", checkup->supervisor ? NULL : DEFAULT_API);
    if (api)
        check_api(checkup, api);

    size_t i;
    const json_t *pair;
    json_array_foreach(json_at(checkup->settings.tls, "certificates"), i, pair)
        check_pair(checkup, json_text_at(pair, "cert", ""), json_text_at(pair, "key", ""));
}
