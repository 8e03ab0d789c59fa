#include "controller/permit.h"

#include "base/text.h"

#define KIND_BIT(id) (1U << (id))

/* A Secret's values are no part of its object. */
static unsigned kinds_read_by(enum actor actor)
{
    switch (actor) {
    case BY_ROUTER:
        return KIND_BIT(KIND_FUNCTION) | KIND_BIT(KIND_REVISION) | KIND_BIT(KIND_RUNTIME) |
               KIND_BIT(KIND_TRIGGER) | KIND_BIT(KIND_SECRET);
    case BY_EXECUTOR:
        return KIND_BIT(KIND_FUNCTION) | KIND_BIT(KIND_REVISION) | KIND_BIT(KIND_RUNTIME) |
               KIND_BIT(KIND_SECRET) | KIND_BIT(KIND_CONFIG);
    case BY_BUILDER:
        return KIND_BIT(KIND_FUNCTION) | KIND_BIT(KIND_REVISION) | KIND_BIT(KIND_RUNTIME);
    case BY_INGRESS:
        return KIND_BIT(KIND_TRIGGER);
    case BY_TRIGGER:
        return KIND_BIT(KIND_FUNCTION) | KIND_BIT(KIND_TRIGGER_TYPE) | KIND_BIT(KIND_TRIGGER) |
               KIND_BIT(KIND_SECRET);
    default:
        return KIND_BIT(KIND_COUNT) - 1;
    }
}

int permit_kind(const struct identity *identity, const struct kind *kind, struct error *err)
{
    if (kinds_read_by(identity->actor) & KIND_BIT(kind->id))
        return 0;
    return error_say(err, -EPERM, "the %s has no need of %s", identity->name, kind->plural);
}

bool permit_is_common(const struct kind *kind)
{
    return kind->id == KIND_RUNTIME || kind->id == KIND_TRIGGER_TYPE;
}

static int refuse_actor(const struct identity *identity, unsigned access, struct error *err)
{
    if (identity->actor & BY_PLATFORM)
        return error_say(err, -EPERM, "this is no part of the job of the %s", identity->name);
    unsigned users = access & BY_USERS;
    if (!users)
        return error_say(err, -EPERM, "this is only for the platform's own roles");
    enum actor least = 1U << __builtin_ctz(users);
    return error_say(err, -EPERM, "the token \"%s\" has the role %s, and this needs %s",
                     identity->name, actor_name(identity->actor), actor_name(least));
}

static int permit_namespace(const struct identity *identity, const char *namespace,
                            struct error *err)
{
    if (identity_reaches(identity, namespace))
        return 0;
    if (!namespace)
        return error_say(err, -EPERM,
                         "the token \"%s\" is only for namespace %s, and this needs one for all",
                         identity->name, identity->namespace);
    return error_say(err, -EPERM, "the token \"%s\" is only for namespace %s, not %s",
                     identity->name, identity->namespace, namespace);
}

static int permit_reading(const struct call *call, struct error *err)
{
    const char *namespace = kind_namespace(call->kind, call->namespace);
    if (permit_is_common(call->kind) && text_equal(namespace, DEFAULT_NAMESPACE))
        return permit_kind(&call->identity, call->kind, err);
    int r = permit_namespace(&call->identity, call->namespace, err);
    return r < 0 ? r : permit_kind(&call->identity, call->kind, err);
}

/* A Runtime, in any namespace, runs programs outside a sandbox and shows sandboxes the machine. */
static int permit_writing(const struct call *call, struct error *err)
{
    const struct identity *identity = &call->identity;
    if (identity->actor == BY_TRIGGER) {
        bool is_own = call->kind->id == KIND_TRIGGER_TYPE &&
                      text_equal(call->name, identity_trigger_type(identity));
        return is_own ? 0 : refuse_actor(identity, 0, err);
    }
    if (permit_is_common(call->kind) && (identity->actor != BY_ADMIN || *identity->namespace))
        return error_say(err, -EPERM,
                         "%s affect the whole server, so only an admin of all namespaces may "
                         "change them",
                         call->kind->plural);
    return permit_namespace(identity, call->namespace, err);
}

int permit_call(const struct call *call, unsigned access, struct error *err)
{
    /* The controller has the store and every key, so there is nothing to keep from it. */
    const struct identity *identity = &call->identity;
    if ((access & ACCESS_OPEN) || identity->actor == BY_CONTROLLER)
        return 0;
    if (!(access & identity->actor))
        return refuse_actor(identity, access, err);
    if (access & NARROWED)
        return 0;
    if (!(access & BY_KIND))
        return permit_namespace(identity, call->namespace, err);
    bool reads = slice_equal(call->request->method, SLICE("GET"));
    return reads ? permit_reading(call, err) : permit_writing(call, err);
}
