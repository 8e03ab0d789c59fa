#include "model/guards.h"

#include "base/clock.h"
#include "base/ip.h"
#include "base/text.h"
#include "base/units.h"
#include "http/message.h"
#include "model/route.h"
#include "model/scalar.h"

#define LONGEST_PERIOD_MS (24 * HOUR_MS)

enum { LARGEST_COUNT = 1000000 };

const char *const auth_names[] = {"none", "apiKey", "basic", "jwt", "hmac", NULL};
static const char *const basis_names[] = {"address", "user", "route", NULL};
static const char *const format_names[] = {"github", "stripe", "slack", "standard",
                                           "hex",    "base64", NULL};

bool guards_list_has(const json_t *list, struct slice text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (slice_equal_nocase(slice_of(json_text_at(json_array_get(list, i), "", "")), text))
            return true;
    return false;
}

/* The position in names of the key's value, or 0 if it is absent. */
static int read_choice(const json_t *config, const char *key, const char *const *names,
                       struct fault *fault)
{
    const char *text = json_text_at(config, key, names[0]);
    for (int i = 0; names[i]; i++)
        if (text_equal(names[i], text))
            return i;
    schema_check_choice(names, text, fault);
    return fault_within(fault, key);
}

/* A key that would do nothing is refused, since its author believes that it protects the route.
 * keys ends with NULL. */
static int refuse_unless(bool applies, const json_t *config, const char *const *keys,
                         const char *condition, struct fault *fault)
{
    for (; !applies && *keys; keys++)
        if (json_object_get(config, *keys))
            return fault_say(fault, *keys, "has no effect without %s", condition);
    return 0;
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static int check_items(const json_t *config, const char *key, bool (*is_valid)(struct slice item),
                       const char *expected, struct fault *fault)
{
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(config, key), i, item) {
        const char *text = json_text_at(item, "", "");
        if (!text_equal(text, "*") && !is_valid(slice_of(text)))
            return fault_say(fault, key, "\"%.80s\" is not %s", text, expected);
    }
    return 0;
}

/* CORS */

bool guards_is_origin(struct slice text)
{
    struct slice scheme = slice_split(&text, ':');
    if (!http_is_token(scheme) || memchr(scheme.data, '*', scheme.length) ||
        !slice_starts_with(text, SLICE("//")))
        return false;
    struct slice host = slice_skip(text, slice_starts_with(text, SLICE("//*.")) ? 4 : 2);
    struct route_host parts = route_host_split(host);
    int64_t port = 0;
    if (parts.name.length == 0 || !http_is_host(host) || memchr(host.data, '*', host.length) ||
        (parts.port.length && text_parse_number(slice_skip(parts.port, 1), &port) < 0))
        return false;
    return !(port == 80 && slice_equal_nocase(scheme, SLICE("http"))) &&
           !(port == 443 && slice_equal_nocase(scheme, SLICE("https")));
}

static int parse_cors(const json_t *config, struct cors_rules *cors, struct fault *fault)
{
    *cors = (struct cors_rules){
        .origins = json_object_get(config, "corsOrigins"),
        .methods = json_object_get(config, "corsMethods"),
        .headers = json_object_get(config, "corsHeaders"),
        .expose = json_object_get(config, "corsExpose"),
        .credentials = json_bool_at(config, "corsCredentials", false),
        .max_age_ms = scalar_amount_at(config, "corsMaxAge", duration_parse, 10 * MINUTE_MS),
    };
    if (refuse_unless(
            cors->origins, config,
            KEYS("corsMethods", "corsHeaders", "corsExpose", "corsCredentials", "corsMaxAge"),
            "corsOrigins", fault) < 0 ||
        check_items(config, "corsOrigins", guards_is_origin,
                    "an origin such as https://app.example.com or https://*.example.com, with no "
                    "path, final slash or default port",
                    fault) < 0 ||
        check_items(config, "corsMethods", http_is_method, "an HTTP method", fault) < 0 ||
        check_items(config, "corsHeaders", http_is_token, "a header's name", fault) < 0 ||
        check_items(config, "corsExpose", http_is_token, "a header's name", fault) < 0)
        return -EINVAL;

    if (cors->credentials && guards_list_has(cors->origins, SLICE("*")))
        return fault_say(fault, "corsCredentials",
                         "would let every site act for a visitor; list corsOrigins in place of *");
    return 0;
}

/* Authentication */

static bool is_loopback(struct slice authority)
{
    struct slice name = route_host_split(authority).name;
    struct in6_addr address;
    return slice_equal(name, SLICE("localhost")) || slice_equal(name, SLICE("[::1]")) ||
           (slice_starts_with(name, SLICE("127.")) && ip_parse(name, &address) == 0);
}

/* Whoever can change the keys on their way can sign any token. */
static int check_jwks_url(const char *url, struct fault *fault)
{
    struct slice rest = slice_of(url);
    struct slice scheme = slice_split(&rest, ':');
    bool has_authority = slice_starts_with(rest, SLICE("//"));
    rest = slice_skip(rest, 2);
    struct slice authority = slice_split(&rest, '/');
    if (!has_authority || authority.length == 0 || !http_is_host(authority) || strpbrk(url, " #"))
        return fault_say(
            fault, "jwksUrl",
            "must be a URL such as https://id.example.com/jwks.json, with no password");
    if (slice_equal(scheme, SLICE("https")) ||
        (slice_equal(scheme, SLICE("http")) && is_loopback(authority)))
        return 0;
    return fault_say(fault, "jwksUrl", "must start with https://, unless it is on this machine");
}

static int check_auth_keys(const json_t *config, const struct auth_rules *auth, struct fault *fault)
{
    bool is_bearer = auth->kind == AUTH_API_KEY || auth->kind == AUTH_JWT;
    bool is_hmac = auth->kind == AUTH_HMAC;
    bool is_bare = is_hmac && (auth->format == HMAC_HEX || auth->format == HMAC_BASE64);
    bool is_timed = is_hmac && !is_bare && auth->format != HMAC_GITHUB;

    if (is_hmac && !json_at(config, "hmacFormat"))
        return fault_say(
            fault, "hmacFormat",
            "is required with auth=hmac: github, stripe, slack, standard, hex or base64");
    if (is_bare && !auth->header)
        return fault_say(fault, "authHeader", "is required: it names the signature's header");
    if (auth->jwks_url && auth->kind == AUTH_JWT && !auth->audiences)
        return fault_say(fault, "jwtAudience",
                         "is required with jwksUrl, or tokens for the provider's other "
                         "applications would pass; * takes them all");
    if (refuse_unless(auth->kind == AUTH_JWT, config, KEYS("jwksUrl", "jwtIssuer", "jwtAudience"),
                      "auth=jwt", fault) < 0 ||
        refuse_unless(is_hmac, config, KEYS("hmacFormat"), "auth=hmac", fault) < 0 ||
        refuse_unless(is_timed, config, KEYS("hmacTolerance"),
                      "an hmacFormat that signs the time: stripe, slack or standard", fault) < 0 ||
        refuse_unless(is_bearer, config, KEYS("authParameter"), "auth=apiKey or jwt", fault) < 0)
        return -EINVAL;
    return refuse_unless(is_bearer || is_bare, config, KEYS("authHeader"),
                         "auth=apiKey or jwt, or hmacFormat=hex or base64", fault);
}

static int parse_auth(const json_t *config, struct auth_rules *auth, struct fault *fault)
{
    int kind = read_choice(config, "auth", auth_names, fault);
    int format = kind < 0 ? kind : read_choice(config, "hmacFormat", format_names, fault);
    if (format < 0)
        return format;
    *auth = (struct auth_rules){
        .kind = (enum auth_kind)kind,
        .header = json_text_at(config, "authHeader", NULL),
        .parameter = json_text_at(config, "authParameter", NULL),
        .jwks_url = json_text_at(config, "jwksUrl", NULL),
        .issuer = json_text_at(config, "jwtIssuer", NULL),
        .audiences = json_object_get(config, "jwtAudience"),
        .format = (enum hmac_format)format,
        .tolerance_ms = scalar_amount_at(config, "hmacTolerance", duration_parse, 5 * MINUTE_MS),
    };
    if (check_auth_keys(config, auth, fault) < 0)
        return -EINVAL;
    if (auth->header && !http_is_token(slice_of(auth->header)))
        return fault_say(fault, "authHeader", "must be a header's name, such as X-Token");
    if (auth->parameter && !http_is_token(slice_of(auth->parameter)))
        return fault_say(fault, "authParameter", "must be a name, such as access_token");
    return auth->jwks_url ? check_jwks_url(auth->jwks_url, fault) : 0;
}

/* Limits */

/* "100/1m", or with a bare unit for one of it: "10/s". */
static bool parse_rate_limit(const char *text, struct rate_rules *rate)
{
    const char *slash = strchr(text, '/');
    if (!slash)
        return false;
    bool is_bare = !strchr("0123456789.", slash[1]);
    AUTO_FREE char *period = xasprintf("%s%s", is_bare ? "1" : "", slash + 1);
    struct error ignored;
    return text_parse_number((struct slice){text, (size_t)(slash - text)}, &rate->count) == 0 &&
           duration_parse(period, &rate->period_ms, &ignored) == 0 && rate->count > 0 &&
           rate->count <= LARGEST_COUNT && rate->period_ms >= SECOND_MS &&
           rate->period_ms <= LONGEST_PERIOD_MS;
}

static int parse_rate(const json_t *config, struct guards *guards, struct fault *fault)
{
    struct rate_rules *rate = &guards->rate;
    const char *limit = json_text_at(config, "rateLimit", NULL);
    if (!limit)
        return refuse_unless(false, config, KEYS("rateBurst", "rateBy"), "rateLimit", fault);
    if (!parse_rate_limit(limit, rate))
        return fault_say(fault, "rateLimit",
                         "must be 1 to %d requests in a period of 1s to 1d, such as 10/s or "
                         "500/15m; not \"%.80s\"",
                         LARGEST_COUNT, limit);

    int basis = read_choice(config, "rateBy", basis_names, fault);
    if (basis < 0)
        return basis;
    rate->basis = (enum rate_basis)basis;
    rate->burst = json_int_at(config, "rateBurst", rate->count);
    if (rate->burst < 1 || rate->burst > rate->count)
        return fault_say(fault, "rateBurst", "must be from 1 to the %jd requests of rateLimit",
                         (intmax_t)rate->count);
    if (rate->basis == RATE_BY_USER && guards->auth.kind == AUTH_NONE)
        return fault_say(fault, "rateBy", "cannot be user without auth, which tells who that is");
    return 0;
}

static int parse_max_body(const json_t *config, int64_t *ret, struct fault *fault)
{
    const char *text = json_text_at(config, "maxBody", NULL);
    struct error ignored;
    if (text && (size_parse(text, ret, &ignored) < 0 || *ret < 1))
        return fault_say(fault, "maxBody", "must be a size above 0, such as 64Ki; not \"%.80s\"",
                         text);
    return 0;
}

/* The whole */

int guards_parse(const json_t *spec, struct guards *ret, struct fault *fault)
{
    const json_t *config = json_at(spec, "config");
    struct guards guards = {.secret = json_text_at(spec, "secret", NULL)};
    if (parse_cors(config, &guards.cors, fault) < 0 ||
        parse_auth(config, &guards.auth, fault) < 0 || parse_rate(config, &guards, fault) < 0 ||
        parse_max_body(config, &guards.max_body, fault) < 0)
        return fault_within(fault, "config");

    if (guards.secret && !guards.auth.kind)
        return fault_say(fault, "secret",
                         "guards nothing without the key auth: apiKey, basic, jwt or hmac");
    if (!guards.secret && guards.auth.kind && !guards.auth.jwks_url)
        return fault_say(fault, "secret", "is required: it holds the credentials for auth=%s%s",
                         auth_names[guards.auth.kind],
                         guards.auth.kind == AUTH_JWT ? ", unless there is a jwksUrl" : "");
    *ret = guards;
    return 0;
}
