#include "compat/kubeless/guards.h"

#include "base/text.h"
#include "model/guards.h"

#define NGINX "nginx.ingress.kubernetes.io/"
#define CLOSED "routes have no such guard, so this one is paused and answers 503"

static struct field *nginx_annotation(struct foreign *foreign, const char *name)
{
    AUTO_FREE char *key = xasprintf(NGINX "%s", name);
    return field_member(field_at(foreign->root, "metadata.annotations"), key);
}

static bool asks_for_guard(const char *key)
{
    static const char *const signs[] = {"/auth-",
                                        "-source-range",
                                        "plugin.konghq.com",
                                        "plugins.konghq.com",
                                        "konghq.com/plugins",
                                        "middlewares"};
    for (size_t i = 0; i < ARRAY_LEN(signs); i++)
        if (strstr(key, signs[i]))
            return true;
    return false;
}

bool kubeless_is_guard_annotation(const char *key)
{
    return asks_for_guard(key) || text_equal(key, NGINX "enable-cors") ||
           slice_starts_with(slice_of(key), SLICE(NGINX "cors-"));
}

/* Authentication */

/* False if it asks for none, or for a kind or a Secret that a route cannot have. */
static bool read_basic(struct foreign *foreign, struct draft *route)
{
    struct field *secret = field_at(foreign->root, "spec.basic-auth-secret");
    bool is_in_spec = field_has(secret, "");
    if (!text_equal(
            field_text(nginx_annotation(foreign, "auth-type"), "", is_in_spec ? "basic" : ""),
            "basic"))
        return false;
    if (!is_in_spec)
        secret = nginx_annotation(foreign, "auth-secret");
    const char *name = field_text(secret, "", NULL);
    if (!name || strchr(name, '/'))
        return false;
    draft_set_text(route, "spec.config.auth", "basic", secret);
    draft_set_text(route, "spec.secret", foreign_native_name(foreign, name), secret);
    return true;
}

static bool is_part_of_basic(const char *key)
{
    return text_equal(key, NGINX "auth-type") || text_equal(key, NGINX "auth-secret") ||
           text_equal(key, NGINX "auth-secret-type") || text_equal(key, NGINX "auth-realm");
}

/* An ingress controller's guard would not cover the router's own port. */
static void read_authentication(struct foreign *foreign, struct draft *route)
{
    bool has_basic = read_basic(foreign, route);
    bool must_close = !has_basic && field_has(foreign->root, "spec.basic-auth-secret");
    if (must_close)
        field_decline(foreign->root, "spec.basic-auth-secret", CLOSED);
    FIELD_FOR_MEMBERS(annotation, foreign->root, "metadata.annotations") {
        const char *key = field_key(annotation);
        if (asks_for_guard(key) && !(has_basic && is_part_of_basic(key))) {
            field_decline(annotation, "", CLOSED);
            must_close = true;
        }
    }
    if (must_close)
        draft_set(route, "spec.paused", json_true(), NULL);
}

/* CORS */

/* The items of an annotation that has commas between them. The caller owns the list. */
static json_t *items_of(struct field *annotation, const char *fallback)
{
    json_t *items = json_array();
    for (struct slice rest = slice_of(field_text(annotation, "", fallback)); rest.length;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        if (item.length)
            json_array_append_new(items, json_text(item));
    }
    return items;
}

static void copy_items(struct field *annotation, struct draft *route, const char *path)
{
    if (field_has(annotation, ""))
        draft_set(route, path, items_of(annotation, ""), annotation);
}

/* With the ingress controller's defaults: any origin, and credentials wherever browsers let them.
 */
static void read_cors(struct foreign *foreign, struct draft *route)
{
    bool is_in_spec = field_bool(foreign->root, "spec.cors-enable", false);
    if (!field_bool(nginx_annotation(foreign, "enable-cors"), "", is_in_spec))
        return;

    struct field *allowed = nginx_annotation(foreign, "cors-allow-origin");
    AUTO_JSON json_t *origins = items_of(allowed, "*");
    size_t i;
    json_t *origin;
    json_array_foreach(origins, i, origin) {
        const char *text = json_string_value(origin);
        if (text_equal(text, "*") || guards_is_origin(slice_of(text)))
            draft_append(route, "spec.config.corsOrigins", json_incref(origin), allowed);
        else
            field_warn(allowed, "", "is not honoured for %s: no browser sends such an origin",
                       text);
    }
    if (!json_at(draft_object(route), "spec.config.corsOrigins"))
        return;

    copy_items(nginx_annotation(foreign, "cors-allow-methods"), route, "spec.config.corsMethods");
    copy_items(nginx_annotation(foreign, "cors-allow-headers"), route, "spec.config.corsHeaders");
    copy_items(nginx_annotation(foreign, "cors-expose-headers"), route, "spec.config.corsExpose");
    if (field_bool(nginx_annotation(foreign, "cors-allow-credentials"), "", true) &&
        !guards_list_has(origins, SLICE("*")))
        draft_set(route, "spec.config.corsCredentials", json_true(), NULL);
    struct field *age = nginx_annotation(foreign, "cors-max-age");
    if (field_has(age, ""))
        draft_set_seconds(route, "spec.config.corsMaxAge", field_int(age, "", 0), age);
}

void kubeless_read_guards(struct foreign *foreign, struct draft *route)
{
    read_authentication(foreign, route);
    read_cors(foreign, route);
}
