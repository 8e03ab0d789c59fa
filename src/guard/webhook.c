#include "guard/webhook.h"

#include <sodium.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "guard/secrets.h"

enum { MOST_SECRETS = 4, MOST_SIGNATURES = 16, SIGNATURE_SIZE = crypto_auth_hmacsha256_BYTES };

struct webhook_secrets {
    size_t count;
    struct {
        char *name;
        crypto_auth_hmacsha256_state state;
    } items[MOST_SECRETS];
};

/* What a request's head claims. */
struct claim {
    const char *header;  /* that has the signatures */
    struct slice time;   /* in seconds since 1970, if the format has one */
    struct buffer start; /* what is signed before the body */
    size_t count;
    unsigned char signatures[MOST_SIGNATURES][SIGNATURE_SIZE];
};

struct webhook_check {
    struct webhook_secrets secrets; /* a copy, whose states take in the body */
    struct claim claim;
};

/* Secrets */

/* Supabase shows its secrets with a version first, and some senders leave out the padding. */
static int decode_standard_secret(struct slice text, struct buffer *key)
{
    const struct slice prefixes[] = {SLICE("v1,"), SLICE("whsec_")};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (slice_starts_with(text, prefixes[i]))
            text = slice_skip(text, prefixes[i].length);

    AUTO_FREE char *padded = xasprintf("%.*s==", SLICE_ARGS(text));
    for (size_t padding = 0; padding <= 2; padding++)
        if (base64_decode((struct slice){padded, text.length + padding}, key) == 0)
            return 0;
    return -EINVAL;
}

static int add_secret(struct webhook_secrets *secrets, const char *name, struct slice text,
                      enum hmac_format format, struct error *err)
{
    /* Stripe's secrets have the same prefix, but are used as they are. */
    AUTO_BUFFER struct buffer key = {0};
    if (format != HMAC_STANDARD)
        buffer_append(&key, text);
    else if (decode_standard_secret(text, &key) < 0)
        return error_say(err, -EINVAL, "%s must be whsec_ and base64", name);
    if (key.length == 0)
        return error_say(err, -EINVAL, "%s is empty", name);
    if (secrets->count == MOST_SECRETS)
        return error_say(err, -EINVAL, "it may hold at most %d secrets", MOST_SECRETS);

    secrets->items[secrets->count].name = xstrdup(name);
    crypto_auth_hmacsha256_init(&secrets->items[secrets->count++].state,
                                (const unsigned char *)key.data, key.length);
    return 0;
}

int webhook_secrets_parse(const json_t *values, enum hmac_format format,
                          struct webhook_secrets **ret, struct error *err)
{
    struct webhook_secrets *secrets = xcalloc(1, sizeof *secrets);
    int r = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)values, name, value)
        if (r == 0 && is_shared_secret(name))
            r = add_secret(secrets, name, slice_of(json_string_value(value)), format, err);
    if (r == 0 && secrets->count == 0)
        r = error_say(err, -EINVAL, "it needs a key named secret");
    if (r < 0) {
        webhook_secrets_free(secrets);
        return r;
    }
    *ret = secrets;
    return 0;
}

static void release_secrets(struct webhook_secrets *secrets)
{
    for (size_t i = 0; i < secrets->count; i++)
        free(secrets->items[i].name);
}

void webhook_secrets_free(struct webhook_secrets *secrets)
{
    if (secrets)
        release_secrets(secrets);
    free(secrets);
}

/* Formats */

static struct slice header_of(const struct http_request *request, const char *name)
{
    AUTO_BUFFER struct buffer lower = {0};
    http_append_lower(&lower, slice_of(name));
    return http_request_header(request, buffer_slice(&lower));
}

/* Ignores text unless it is the prefix and a signature. */
static void offer(struct claim *claim, struct slice text, struct slice prefix,
                  int (*decode)(struct slice text, struct buffer *out))
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (claim->count < MOST_SIGNATURES && slice_starts_with(text, prefix) &&
        decode(slice_skip(text, prefix.length), &bytes) == 0 && bytes.length == SIGNATURE_SIZE)
        memcpy(claim->signatures[claim->count++], bytes.data, SIGNATURE_SIZE);
}

static void read_github(const struct http_request *request, struct claim *claim)
{
    claim->header = "X-Hub-Signature-256";
    offer(claim, header_of(request, claim->header), SLICE("sha256="), hex_decode);
}

static void read_stripe(const struct http_request *request, struct claim *claim)
{
    claim->header = "Stripe-Signature";
    for (struct slice rest = header_of(request, claim->header); rest.length;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        if (slice_starts_with(item, SLICE("t=")))
            claim->time = slice_skip(item, strlen("t="));
        offer(claim, item, SLICE("v1="), hex_decode);
    }
    buffer_printf(&claim->start, "%.*s.", SLICE_ARGS(claim->time));
}

static void read_slack(const struct http_request *request, struct claim *claim)
{
    claim->header = "X-Slack-Signature";
    claim->time = header_of(request, "X-Slack-Request-Timestamp");
    offer(claim, header_of(request, claim->header), SLICE("v0="), hex_decode);
    buffer_printf(&claim->start, "v0:%.*s:", SLICE_ARGS(claim->time));
}

/* Svix, from which the standard comes, has its own name in the headers. */
static void read_standard(const struct http_request *request, struct claim *claim)
{
    bool is_svix =
        !header_of(request, "Webhook-Signature").data && header_of(request, "Svix-Signature").data;
    claim->header = is_svix ? "Svix-Signature" : "Webhook-Signature";
    claim->time = header_of(request, is_svix ? "Svix-Timestamp" : "Webhook-Timestamp");
    for (struct slice rest = header_of(request, claim->header); rest.length;)
        offer(claim, slice_split(&rest, ' '), SLICE("v1,"), base64_decode);
    struct slice id = header_of(request, is_svix ? "Svix-Id" : "Webhook-Id");
    buffer_printf(&claim->start, "%.*s.%.*s.", SLICE_ARGS(id), SLICE_ARGS(claim->time));
}

static void read_hex(const struct http_request *request, struct claim *claim)
{
    offer(claim, header_of(request, claim->header), SLICE(""), hex_decode);
    offer(claim, header_of(request, claim->header), SLICE("sha256="), hex_decode);
}

static void read_base64(const struct http_request *request, struct claim *claim)
{
    offer(claim, header_of(request, claim->header), SLICE(""), base64_decode);
    offer(claim, header_of(request, claim->header), SLICE("sha256="), base64_decode);
}

static const struct format {
    void (*read)(const struct http_request *request, struct claim *claim);
    bool is_timed;
} formats[] = {
    [HMAC_GITHUB] = {read_github},     [HMAC_STRIPE] = {read_stripe, true},
    [HMAC_SLACK] = {read_slack, true}, [HMAC_STANDARD] = {read_standard, true},
    [HMAC_HEX] = {read_hex},           [HMAC_BASE64] = {read_base64},
};

/* Checking */

static int read_claim(const struct auth_rules *rules, const struct http_request *request,
                      int64_t now_ms, struct claim *claim, struct error *err)
{
    const struct format *format = &formats[rules->format];
    claim->header = rules->header;
    format->read(request, claim);
    if (claim->count == 0)
        return error_say(err, -EACCES, "the request needs a signature in %s", claim->header);
    if (!format->is_timed)
        return 0;

    int64_t seconds;
    if (text_parse_number(claim->time, &seconds) < 0)
        return error_say(err, -EACCES, "the signature needs a timestamp");
    if (llabs(seconds - now_ms / SECOND_MS) > rules->tolerance_ms / SECOND_MS)
        return error_say(err, -EACCES, "the signature's timestamp is more than %s from now",
                         duration_format(rules->tolerance_ms).text);
    return 0;
}

int webhook_check_begin(const struct auth_rules *rules, const struct webhook_secrets *secrets,
                        const struct http_request *request, int64_t now_ms,
                        struct webhook_check **ret, struct error *err)
{
    struct webhook_check *check = xcalloc(1, sizeof *check);
    if (read_claim(rules, request, now_ms, &check->claim, err) < 0) {
        webhook_check_free(check);
        return -EACCES;
    }
    check->secrets = *secrets;
    for (size_t i = 0; i < secrets->count; i++)
        check->secrets.items[i].name = xstrdup(secrets->items[i].name);
    webhook_check_add(check, buffer_slice(&check->claim.start));
    *ret = check;
    return 0;
}

void webhook_check_add(struct webhook_check *check, struct slice bytes)
{
    for (size_t i = 0; i < check->secrets.count; i++)
        crypto_auth_hmacsha256_update(&check->secrets.items[i].state,
                                      (const unsigned char *)bytes.data, bytes.length);
}

const char *webhook_check_finish(struct webhook_check *check)
{
    for (size_t i = 0; i < check->secrets.count; i++) {
        unsigned char expected[SIGNATURE_SIZE];
        crypto_auth_hmacsha256_final(&check->secrets.items[i].state, expected);
        for (size_t j = 0; j < check->claim.count; j++)
            if (sodium_memcmp(expected, check->claim.signatures[j], SIGNATURE_SIZE) == 0)
                return check->secrets.items[i].name;
    }
    return NULL;
}

void webhook_check_free(struct webhook_check *check)
{
    if (!check)
        return;
    release_secrets(&check->secrets);
    buffer_release(&check->claim.start);
    free(check);
}
