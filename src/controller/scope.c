#include "controller/scope.h"

#include "base/text.h"
#include "controller/layout.h"
#include "controller/members.h"
#include "controller/permit.h"
#include "model/selector.h"

/* A token of one namespace sees that one, and what the default namespace has for all. */
static int add_kind(struct scope *scope, const struct identity *identity, const struct kind *kind,
                    struct error *err)
{
    const char *own = *identity->namespace ? identity->namespace : NULL;
    scope->prefixes[scope->prefix_count++] = layout_kind_prefix(kind, own);
    if (permit_is_common(kind) && !identity_reaches(identity, DEFAULT_NAMESPACE))
        scope->prefixes[scope->prefix_count++] = layout_kind_prefix(kind, DEFAULT_NAMESPACE);
    return permit_kind(identity, kind, err);
}

static int read_kinds(const struct call *call, struct scope *scope, struct error *err)
{
    AUTO_FREE char *names = http_request_parameter(call->request, "kinds");
    bool wanted[KIND_COUNT] = {0};
    bool all = !names || !*names, wants_tokens = false;

    for (char *rest = all ? NULL : names; rest;) {
        const char *name = strsep(&rest, ",");
        const struct kind *kind;
        if (call->identity.actor == BY_ROUTER && text_equal(name, "tokens"))
            wants_tokens = true;
        else if (kind_find(name, &kind, err) < 0)
            return error_wrap(err, -EINVAL, "kinds");
        else
            wanted[kind->id] = true;
    }
    if (wants_tokens)
        scope->prefixes[scope->prefix_count++] = xstrdup(LAYOUT_TOKENS);

    int r = 0;
    for (size_t i = 0; r == 0 && i < KIND_COUNT; i++)
        if (all || wanted[i])
            r = add_kind(scope, &call->identity, &kinds[i], err);
    return r;
}

static int read_one_kind(const struct call *call, struct scope *scope, struct error *err)
{
    AUTO_FREE char *function = http_request_parameter(call->request, "function");
    if (function && name_check(function, err) < 0)
        return error_wrap(err, -EINVAL, "function");

    scope->prefixes[scope->prefix_count++] =
        function ? layout_revisions_prefix(call->namespace, function)
                 : layout_kind_prefix(call->kind, call->namespace);
    return 0;
}

static int read_member(const struct call *call, struct scope *scope, struct error *err)
{
    AUTO_FREE char *name = http_request_parameter(call->request, "member");
    if (!name)
        return 0;
    if (!(call->identity.actor & BY_PLATFORM))
        return error_say(err, -EPERM, "only the platform's own roles can be members");
    if (name_check(name, err) < 0)
        return error_wrap(err, -EINVAL, "member");
    scope->member = members_enter(call->controller->members, name);
    return 0;
}

bool scope_read(const struct call *call, struct scope *ret)
{
    struct scope scope = {.selector = http_request_parameter(call->request, "labelSelector")};
    struct error err;
    int r = call->kind ? read_one_kind(call, &scope, &err) : read_kinds(call, &scope, &err);
    if (r == 0 && scope.selector)
        r = selector_check(scope.selector, &err);
    if (r == 0)
        r = read_member(call, &scope, &err);
    if (r < 0) {
        scope_release(&scope);
        call_refuse(call->request, r == -EPERM ? 403 : 400, err.message, NULL);
        return false;
    }
    *ret = scope;
    return true;
}

void scope_release(struct scope *scope)
{
    for (size_t i = 0; i < scope->prefix_count; i++)
        free(scope->prefixes[i]);
    free(scope->selector);
    if (scope->member)
        member_leave(scope->member);
}

int scope_find(const struct scope *scope, const char *key)
{
    for (size_t i = 0; i < scope->prefix_count; i++)
        if (slice_starts_with(slice_of(key), slice_of(scope->prefixes[i])))
            return (int)i;
    return -1;
}

bool scope_selects(const struct scope *scope, struct slice value)
{
    if (!value.data || !scope->selector)
        return value.data != NULL;

    AUTO_JSON json_t *object = NULL;
    struct error ignored;
    return layout_decode(value, 0, &object, &ignored) == 0 &&
           selector_matches(scope->selector, json_at(object, "metadata.labels"));
}
