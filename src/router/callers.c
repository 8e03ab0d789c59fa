#include "router/callers.h"

#include "base/digest.h"
#include "base/text.h"
#include "model/briefing.h"
#include "router/problem.h"

bool callers_admit(const struct router *router, struct http_request *request,
                   struct slice namespace)
{
    struct slice token = http_request_token(request);
    if (briefing_is_pass(router->role->role_token, token))
        return true;
    const struct identity *user = roster_find(&router->catalog.tokens, token);
    if (!user && text_equal(digest_of(token).text, router->role->admin_digest))
        return true;

    if (!user || identity_has_expired(user))
        http_refuse_token(request, "a valid bearer token is needed");
    else if (!(user->actor & BY_CALLERS))
        http_respond_problem(request, 403, "the token \"%s\" has the role %s, and this needs %s",
                             user->name, actor_name(user->actor), actor_name(BY_INVOKE));
    else if (*user->namespace && !slice_equal(namespace, slice_of(user->namespace)))
        http_respond_problem(request, 403, "the token \"%s\" is only for namespace %s", user->name,
                             user->namespace);
    else
        return true;
    return false;
}
