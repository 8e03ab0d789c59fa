#include "controller/route_secret.h"

#include "base/text.h"
#include "controller/secrets.h"
#include "guard/keys.h"
#include "model/secret.h"

/* A Secret that has been spoilt must not keep anyone from pausing or moving its route. */
static bool is_read_as_before(const json_t *old, const json_t *next)
{
    static const char *const fields[] = {"spec.secret", "spec.config.auth",
                                         "spec.config.hmacFormat", "spec.config.jwksUrl"};
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (!text_equal(json_text_at(old, fields[i], NULL), json_text_at(next, fields[i], NULL)))
            return false;
    return true;
}

int route_secret_check(struct edit *edit, const json_t *trigger)
{
    /* A dry run may be one of several, of which another would have changed the Secret. */
    if (edit->dry_run || is_read_as_before(edit->old, trigger))
        return 0;
    struct guards rules;
    AUTO_JSON json_t *spec = NULL;
    int r = guards_parse(json_at(trigger, "spec"), &rules, &edit->fault);
    if (r == 0 && rules.secret)
        r = secrets_read(edit, rules.secret, &spec);
    if (!spec)
        return r;

    AUTO_JSON json_t *values = NULL;
    CLEANUP(guard_keys_release) struct guard_keys keys = {0};
    struct error err;
    if (secret_read_text(rules.secret, spec, &values, &err) < 0 ||
        guard_keys_parse(&rules.auth, values, &keys, &err) < 0)
        return fault_say(&edit->fault, "spec.secret", "%s does not suit auth=%s: %s", rules.secret,
                         auth_names[rules.auth.kind], err.message);
    return 0;
}
