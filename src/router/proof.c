#include "router/proof.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/work.h"
#include "guard/jwt.h"
#include "model/event.h"
#include "router/jwks.h"

enum { LONGEST_HASH_LINE = 256, LONGEST_CLAIMS = 16 * KIB, LONGEST_USER = KIB };

static enum proof_verdict refuse(struct error *err, enum proof_verdict verdict, const char *detail)
{
    error_say(err, -EACCES, "%s", detail);
    return verdict;
}

static enum proof_verdict wait_in(struct proof *proof, struct list *line)
{
    proof->line = line;
    return PROOF_PENDING;
}

static enum proof_verdict believe(struct proof *proof, enum auth_kind kind, struct slice user)
{
    http_append_header(&proof->headers, SLICE("kaon-auth"), slice_of(auth_names[kind]));
    if (user.length == 0 || user.length > LONGEST_USER)
        return PROOF_GOOD;
    AUTO_BUFFER struct buffer encoded = {0};
    event_encode_attribute(user, &encoded);
    http_append_header(&proof->headers, SLICE("kaon-user"), buffer_slice(&encoded));
    proof->user = buffer_take(&encoded);
    return PROOF_GOOD;
}

/* Keys and tokens */

struct token {
    char *text;   /* NULL if the request has none */
    char *header; /* the lower-case name of the one that held it, or NULL */
};

static void release_token(struct token *token)
{
    free(token->text);
    free(token->header);
}
#define AUTO_TOKEN CLEANUP(release_token)

static bool take_from_header(const struct http_request *request, const char *name,
                             struct token *token)
{
    AUTO_BUFFER struct buffer lower = {0};
    http_append_lower(&lower, slice_of(name));
    struct slice value = http_request_header(request, buffer_slice(&lower)), rest = value;
    if (slice_equal_nocase(slice_split(&rest, ' '), SLICE("Bearer")))
        value = slice_trim(rest);
    if (value.length == 0)
        return false;
    *token = (struct token){xstrndup(value.data, value.length), buffer_take(&lower)};
    return true;
}

static const char *header_for(const struct auth_rules *rules)
{
    return rules->header ?: rules->kind == AUTH_API_KEY ? "X-API-Key" : "Authorization";
}

static struct token find_token(const struct auth_rules *rules, const struct http_request *request)
{
    struct token token = {0};
    if (take_from_header(request, header_for(rules), &token))
        return token;
    if (!rules->header && http_request_token(request).length)
        take_from_header(request, "Authorization", &token);
    else if (rules->parameter)
        token.text = http_request_parameter(request, rules->parameter);
    return token;
}

static enum proof_verdict examine_api_key(struct proof *proof, struct guard *guard,
                                          const struct http_request *request, struct error *err)
{
    AUTO_TOKEN struct token key = find_token(&guard->rules.auth, request);
    if (!key.text) {
        error_say(err, -EACCES, "the route needs an API key in %s", header_for(&guard->rules.auth));
        return PROOF_BAD;
    }
    const char *holder = api_keys_find(guard->keys.api_keys, slice_of(key.text));
    if (!holder)
        return refuse(err, PROOF_BAD, "the API key is not valid");
    proof->spent_header = take_ptr(&key.header);
    return believe(proof, AUTH_API_KEY, slice_of(holder));
}

/* As ASCII, which every language reads alike in a header. */
static enum proof_verdict believe_claims(struct proof *proof, const json_t *claims,
                                         struct error *err)
{
    AUTO_FREE char *text = json_dumps(claims, JSON_COMPACT | JSON_ENSURE_ASCII);
    AUTO_BUFFER struct buffer value = {0};
    for (const char *at = text; at && *at; at++)
        buffer_append(&value, *at == '\x7f' ? SLICE("\\u007f") : (struct slice){at, 1});
    if (value.length > LONGEST_CLAIMS)
        return refuse(err, PROOF_BAD, "the token's claims are too long");
    http_append_header(&proof->headers, SLICE("kaon-claims"), buffer_slice(&value));
    return believe(proof, AUTH_JWT, slice_of(json_text_at(claims, "sub", "")));
}

static enum proof_verdict examine_jwt(struct proof *proof, struct guard *guard,
                                      const struct http_request *request, struct error *err)
{
    const struct auth_rules *rules = &guard->rules.auth;
    AUTO_TOKEN struct token token = find_token(rules, request);
    if (!token.text) {
        error_say(err, -EACCES, "the route needs a bearer token in %s", header_for(rules));
        return PROOF_BAD;
    }
    const struct jwt_keys *keys = guard->keys.jwt;
    int r = guard->jwks ? jwks_keys(guard->jwks, &keys) : 0;
    if (r == -EAGAIN)
        return wait_in(proof, &guard->waiters);
    if (r < 0)
        return refuse(err, PROOF_UNAVAILABLE,
                      "the keys at the route's jwksUrl cannot be had; the server's log says why");

    AUTO_JSON json_t *claims = NULL;
    r = jwt_verify(slice_of(token.text), keys, rules, clock_wall_ms(), &claims, err);
    if (r == -ENOKEY && guard->jwks && jwks_refresh(guard->jwks))
        return wait_in(proof, &guard->waiters);
    return r < 0 ? PROOF_BAD : believe_claims(proof, claims, err);
}

/* Passwords */

/* It tells no request of its result. A right password is remembered, and then all ask again. */
struct hashing {
    struct guard *guard;
    char *user, *password, *hash;
    bool matches;
};

static void run_hashing(void *arg)
{
    struct hashing *job = arg;
    job->matches = password_matches(job->password, job->hash);
}

static void end_hashing(void *arg)
{
    AUTO_FREE struct hashing *job = arg;
    struct guard *guard = job->guard;
    if (job->matches && guard->keys.passwords)
        passwords_remember(guard->keys.passwords, slice_of(job->user), slice_of(job->password),
                           job->hash);
    guard->house->is_hashing = false;
    waiters_wake(&guard->house->hash_line);
    guard_release(guard);
    free(job->user);
    free(job->password);
    free(job->hash);
}

static void start_hashing(struct guard *guard, struct slice user, struct slice password,
                          const char *hash)
{
    struct hashing *job = xmalloc(sizeof *job);
    *job = (struct hashing){
        .guard = guard_hold(guard),
        .user = xstrndup(user.data, user.length),
        .password = xstrndup(password.data, password.length),
        .hash = xstrdup(hash),
    };
    guard->house->is_hashing = true;
    work_submit(client_loop(guard->house->client), run_hashing, end_hashing, job);
}

static enum proof_verdict examine_basic(struct proof *proof, struct guard *guard,
                                        const struct http_request *request, struct error *err)
{
    struct slice shown = http_request_header(request, SLICE("authorization"));
    AUTO_BUFFER struct buffer pair = {0};
    if (!slice_equal_nocase(slice_split(&shown, ' '), SLICE("Basic")) ||
        base64_decode(slice_trim(shown), &pair) < 0)
        return refuse(err, PROOF_BAD, "the route needs a user's name and password");

    struct slice password = buffer_slice(&pair), user = slice_split(&password, ':');
    const char *hash;
    if (passwords_recall(guard->keys.passwords, user, password, &hash)) {
        proof->spent_header = xstrdup("authorization");
        return believe(proof, AUTH_BASIC, user);
    }
    if (!hash || proof->hashed_edition == guard->edition)
        return refuse(err, PROOF_BAD, "the name or the password is wrong");

    struct guardhouse *house = guard->house;
    if (!house->is_hashing) {
        start_hashing(guard, user, password, hash);
        proof->hashed_edition = guard->edition;
    } else if (proof->line != &house->hash_line && house->hash_line.length >= LONGEST_HASH_LINE) {
        return refuse(err, PROOF_UNAVAILABLE, "too many passwords are waiting to be checked");
    }
    return wait_in(proof, &house->hash_line);
}

/* Signatures */

static enum proof_verdict examine_hmac(struct proof *proof, struct guard *guard,
                                       const struct http_request *request, struct error *err)
{
    int r = webhook_check_begin(&guard->rules.auth, guard->keys.webhook, request, clock_wall_ms(),
                                &proof->signature, err);
    return r < 0 ? PROOF_BAD : PROOF_IN_BODY;
}

enum proof_verdict proof_conclude(struct proof *proof, struct error *err)
{
    const char *secret = webhook_check_finish(proof->signature);
    if (!secret)
        return refuse(err, PROOF_BAD, "the signature does not match the request's body");
    return believe(proof, AUTH_HMAC, slice_of(secret));
}

/* All kinds */

static const struct {
    enum proof_verdict (*examine)(struct proof *proof, struct guard *guard,
                                  const struct http_request *request, struct error *err);
    const char *scheme, *options;
} methods[] = {
    [AUTH_API_KEY] = {examine_api_key, "Bearer", ""},
    [AUTH_BASIC] = {examine_basic, "Basic", ", charset=\"UTF-8\""},
    [AUTH_JWT] = {examine_jwt, "Bearer", ""},
    [AUTH_HMAC] = {examine_hmac, "HMAC-SHA256", ""},
};

enum proof_verdict proof_examine(struct proof *proof, struct guard *guard,
                                 const struct http_request *request, struct error *err)
{
    if (guard->rules.auth.kind == AUTH_NONE)
        return PROOF_GOOD;
    if (guard->state == SECRET_READING)
        return wait_in(proof, &guard->waiters);
    if (guard->state == SECRET_UNUSABLE)
        return refuse(err, PROOF_UNAVAILABLE,
                      "the route's secret is missing or unusable; the server's log says why");
    return methods[guard->rules.auth.kind].examine(proof, guard, request, err);
}

void proof_challenge(const struct guard *guard, struct http_request *request)
{
    enum auth_kind kind = guard->rules.auth.kind;
    AUTO_FREE char *challenge =
        xasprintf("%s realm=\"%s\"%s", methods[kind].scheme, guard->name, methods[kind].options);
    http_response_header(request, SLICE("WWW-Authenticate"), slice_of(challenge));
}

void proof_release(struct proof *proof)
{
    free(proof->user);
    free(proof->spent_header);
    buffer_release(&proof->headers);
    webhook_check_free(proof->signature);
}
