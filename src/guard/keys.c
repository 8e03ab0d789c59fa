#include "guard/keys.h"

static int parse_authority(const json_t *values, char **ret, struct error *err)
{
    const char *pem = json_text_at(values, "ca", "");
    if (!strstr(pem, "-----BEGIN CERTIFICATE-----"))
        return error_say(err, -EINVAL, "beside a jwksUrl it is only for ca, a certificate as PEM");
    *ret = xstrdup(pem);
    return 0;
}

int guard_keys_parse(const struct auth_rules *rules, const json_t *values, struct guard_keys *ret,
                     struct error *err)
{
    if (rules->jwks_url)
        return parse_authority(values, &ret->jwks_authority, err);
    switch (rules->kind) {
    case AUTH_API_KEY:
        return api_keys_parse(values, &ret->api_keys, err);
    case AUTH_BASIC:
        return passwords_parse(values, &ret->passwords, err);
    case AUTH_JWT:
        return jwt_keys_from_secret(values, &ret->jwt, err);
    case AUTH_HMAC:
        return webhook_secrets_parse(values, rules->format, &ret->webhook, err);
    default:
        return 0;
    }
}

void guard_keys_release(struct guard_keys *keys)
{
    api_keys_free(keys->api_keys);
    passwords_free(keys->passwords);
    jwt_keys_free(keys->jwt);
    webhook_secrets_free(keys->webhook);
    free(keys->jwks_authority);
    *keys = (struct guard_keys){0};
}
