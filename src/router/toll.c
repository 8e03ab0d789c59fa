#include "router/toll.h"

#include "base/clock.h"
#include "base/ip.h"
#include "base/units.h"
#include "router/problem.h"

enum { SUBNET_BYTES = 8 };

/* One IPv6 subscriber has a whole /64, and all who have no address share one account. Every such
 * key holds a NUL, so none is a user's name. */
static struct in6_addr key_of(struct slice text)
{
    struct in6_addr address = {0};
    if (ip_parse(text, &address) == 0 && !IN6_IS_ADDR_V4MAPPED(&address))
        memset(&address.s6_addr[SUBNET_BYTES], 0, sizeof address - SUBNET_BYTES);
    return address;
}

static bool counts_on_admission(const struct guard *guard)
{
    return guard->rules.auth.kind != AUTH_NONE && guard->rules.rate.basis != RATE_BY_ADDRESS;
}

static void preset_number(struct http_request *request, struct slice name, int64_t number)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_number(&text, (uint64_t)number);
    http_response_preset(request, name, buffer_slice(&text));
}

static int64_t whole_seconds(int64_t ns)
{
    return (ns + 999999999) / 1000000000;
}

static bool announce(const struct guard *guard, struct http_request *request,
                     struct allowance allowance)
{
    const struct rate_rules *rules = &guard->rules.rate;
    preset_number(request, SLICE("RateLimit-Limit"), rules->burst);
    preset_number(request, SLICE("RateLimit-Remaining"), allowance.remaining);
    preset_number(request, SLICE("RateLimit-Reset"), whole_seconds(allowance.reset_ns));
    if (allowance.granted)
        return true;

    preset_number(request, SLICE("Retry-After"), whole_seconds(allowance.retry_ns));
    AUTO_FREE char *detail =
        xasprintf("the route's limit is %jd requests in %s", (intmax_t)rules->count,
                  duration_format(rules->period_ms).text);
    problem_begin(request, PROBLEM_RATE_LIMITED);
    http_response_problem(request, detail, NULL);
    return false;
}

static bool charge(struct guard *guard, struct http_request *request, struct slice address,
                   const char *user)
{
    enum rate_basis basis = guard->rules.rate.basis;
    struct in6_addr anonymous = key_of(address);
    struct slice key = SLICE_BYTES(anonymous);
    if (basis == RATE_BY_ROUTE)
        key = SLICE("all");
    else if (basis == RATE_BY_USER && user)
        key = slice_of(user);
    return announce(guard, request,
                    limiter_take(&guard->limiter, &guard->rules.rate, key, clock_now_us()));
}

bool toll_on_arrival(struct guard *guard, struct http_request *request, struct slice address)
{
    if (!guard->rules.rate.count || counts_on_admission(guard))
        return toll_on_attempt(guard, request, address);
    return charge(guard, request, address, NULL);
}

bool toll_on_attempt(struct guard *guard, struct http_request *request, struct slice address)
{
    if (!counts_on_admission(guard))
        return true;
    struct in6_addr key = key_of(address);
    struct allowance failures =
        limiter_peek(&guard->limiter, &guard->rules.rate, SLICE_BYTES(key), clock_now_us());
    return failures.granted || announce(guard, request, failures);
}

bool toll_on_admission(struct guard *guard, struct http_request *request, struct slice address,
                       const char *user)
{
    return !counts_on_admission(guard) || charge(guard, request, address, user);
}

void toll_on_failure(struct guard *guard, struct slice address)
{
    if (!counts_on_admission(guard))
        return;
    struct in6_addr key = key_of(address);
    limiter_take(&guard->limiter, &guard->rules.rate, SLICE_BYTES(key), clock_now_us());
}
